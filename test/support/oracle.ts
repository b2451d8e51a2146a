// What `-C instrument-coverage` says of a crate's lines, beside what sr-tape says.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Sandbox } from './sandbox.ts';

/** By `file:line`: whether it ran. */
export function linesIn(lcov: string, top: string): Map<string, boolean> {
  return new Map(
    lcov.split('end_of_record').flatMap((record) => {
      const file = /^SF:(.*)/m.exec(record)?.[1] ?? '';
      const name = file.startsWith('/') ? relative(top, file) : file;
      return Array.from(record.matchAll(/^DA:(\d+),(\d+)/gm), ([, line, count]): [string, boolean] => [
        `${name}:${line}`,
        count !== '0',
      ]);
    }),
  );
}

/** Builds the sandbox's crate again with counters, and runs the suite `tapes` on that. LLVM's tools must be as new as rustc's. */
export async function oracleOf(box: Sandbox, binary: string, tapes: string, flags = ''): Promise<Map<string, boolean>> {
  const [wrapper, counts] = [
    box.write('../counted.sh', '#!/bin/sh\nexec "$@" -C instrument-coverage\n', 0o755),
    join(box.root, 'counts'),
  ];
  mkdirSync(counts);
  const built = await box.spawn('env', `RUSTC_WORKSPACE_WRAPPER=${wrapper}`, 'cargo', 'build', '--locked', '--quiet')
    .finished;
  if (built.code !== 0) throw new Error(built.stderr);
  Object.assign(box.env, { SR_TAPE_REAL_WRITES: counts, LLVM_PROFILE_FILE: join(counts, '%p.profraw') });
  const { code, stdout } = await box.run('suite', tapes, '--against', `${binary} ${flags}`.trim(), '--runs', '1');
  if (code !== 0) throw new Error(stdout);
  const merged = join(box.root, 'all.profdata');
  execFileSync('llvm-profdata', ['merge', '-o', merged, ...readdirSync(counts).map((name) => join(counts, name))]);
  const exporting = ['export', '--format=lcov', '--instr-profile', merged, box.path(binary)];
  return linesIn(execFileSync('llvm-cov', exporting, { encoding: 'utf8', maxBuffer: 2 ** 28 }), box.dir);
}
