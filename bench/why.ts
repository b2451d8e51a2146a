// Plants one fault at a time in the Bevy peer, and asks `why` for its line. Name parts to run only those.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import {
  buildDebugPeer,
  CHANGES,
  cargoBuild,
  flagsFor,
  namedLines,
  PLANTED,
  plantedLines,
  townHistory,
  walkOf,
} from '../test/support/planted.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { Scoreboard } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { fault: { type: 'string', default: '' }, tries: { type: 'string', default: '100' } },
});
const STEPS = 1000;
const SECONDS_MAX = 60;

const [plain, threaded] = [await buildDebugPeer(), await buildDebugPeer(true)];
await using box = new Sandbox();
const board = new Scoreboard();
const tally = { right: 0, wrong: 0, all: 0 };

/** Has a sandbox's cargo note how long each build takes. */
function timeBuilds(where: Sandbox): void {
  const [cargo, log] = [execFileSync('which', ['cargo'], { encoding: 'utf8' }).trim(), join(where.root, 'builds')];
  const script = `start=$(date +%s%3N); "${cargo}" "$@"; code=$?; [ "$1" != build ] || echo $(($(date +%s%3N) - start)) >>"${log}"; exit $code`;
  where.write('../bin/cargo', `#!/bin/sh\n${script}\n`, 0o755);
  where.env.PATH = `${join(where.root, 'bin')}:${where.env.PATH}`;
}

async function ask(where: Sandbox, name: string, cause: string, lines: string[], ...args: string[]): Promise<void> {
  where.write('../builds', '');
  const startedAt = performance.now();
  const result = await where.json('why', ...args);
  const building = where
    .read('../builds')
    .split('\n')
    .reduce((sum, ms) => sum + Number(ms), 0);
  const seconds = Math.round((performance.now() - startedAt - building) / 1000);
  const named = [result, ...(result.otherCauses ?? [])].flatMap((finding) =>
    finding.sites ? namedLines(finding) : [],
  );
  const isWrong = named.some((line) => !lines.includes(line));
  const isRight = !isWrong && result.cause === cause && named.length >= (cause === 'race' ? lines.length : 1);
  [tally.right, tally.wrong, tally.all] = [tally.right + Number(isRight), tally.wrong + Number(isWrong), tally.all + 1];
  board.add(
    name,
    `${result.cause ?? result.error.message} ${named.join(' ')}`,
    `${seconds} s, and ${Math.round(building / 1000)} s of builds`,
    isRight && seconds < SECONDS_MAX,
  );
}

async function faults(): Promise<void> {
  timeBuilds(box);
  box.write('walk.jsonl', walkOf(STEPS));
  for (const [cause, names] of Object.entries(PLANTED)) {
    for (const fault of names.filter((name) => name.includes(flags.fault))) {
      const build = `${cause === 'race' ? `${threaded} --threads 4` : plain} ${flagsFor(fault)}`;
      const more = fault === 'rare-map' ? ['--runs', '100', '--until', '20'] : [];
      await ask(box, fault, cause, plantedLines(fault), 'walk.jsonl', '--against', build, ...more);
    }
  }
}

async function changes(): Promise<void> {
  await using game = new Sandbox();
  const { git, commit, pad, change } = townHistory(game);
  game.write('walk.jsonl', walkOf(STEPS));
  const build = async (): Promise<string> =>
    `${await cargoBuild(game.path('server'), game.path('server', 'target'))} --town`;
  await game.run('replay', 'walk.jsonl', '--against', await build(), '--name', 'tape');
  timeBuilds(game);
  for (const [index, name] of Object.keys(CHANGES).entries()) {
    git('checkout', '--quiet', '--force', '-B', 'main', 'good');
    pad(3);
    const line = change(name);
    // The first stays uncommitted.
    if (index > 0) commit(name);
    pad(index > 0 ? 4 : 0);
    await ask(game, name, 'code-change', [line], 'tape', '--against', await build());
  }
}

async function sound(): Promise<void> {
  box.write('short.jsonl', walkOf(150));
  const loops = ['manual', 'runner', 'runner --fixed-io', 'no-wait', 'no-wait --fixed-io'].map(
    (loop) => `${plain} --loop ${loop}`,
  );
  const withThreads = [
    `${plain} --reader-thread`,
    `${plain} --loop tokio`,
    `${plain} --loop tokio-pool`,
    `${threaded} --threads 1`,
    `${threaded} --threads 4`,
  ];
  const builds = [...loops, ...withThreads];
  const tries = Array.from({ length: Number(flags.tries) }, (_, index) => builds[index % builds.length]);
  const causes = await inParallel(tries, 1, async (build) => {
    const { cause, summary } = await box.json('why', 'short.jsonl', '--against', `${build} --town --update-us 0`);
    if (cause !== 'none') console.error(`${build}: ${cause}, ${summary}`);
    return cause;
  });
  const none = causes.filter((cause) => cause === 'none').length;
  board.add('A sound build', `none in ${none}`, `${causes.length} tries`, none === causes.length);
}

for (const [name, part] of Object.entries({ faults, changes, sound }))
  if (parts.length === 0 || parts.includes(name)) await part();
if (tally.all > 0)
  board.add(
    'All faults',
    `${tally.right} right, ${tally.wrong} wrong`,
    `of ${tally.all}`,
    tally.wrong === 0 && tally.right >= tally.all - 2,
  );
board.print();
