import { readFileSync } from 'node:fs';
import { table } from '../base/wording.ts';
import { CLI, type Running, type Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** The median time of each piece of work. They take turns, so that noise falls on all alike. */
export async function race(repeats: number, ...works: (() => Promise<unknown>)[]): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [index, work] of works.entries()) times[index]?.push(await timed(work));
  }
  return times.map(median);
}

/** Starts the command so that it prints its peak memory as it exits. */
export function startWatched(box: Sandbox, ...args: string[]): Running {
  // Not maxRSS, which a child inherits from this process.
  const hook = box.write(
    'peak.cjs',
    "process.on('exit', () => console.error(require('fs').readFileSync('/proc/self/status', 'utf8')));",
  );
  return box.spawn(process.execPath, '--require', hook, CLI, ...args);
}

export async function peakMb(running: Running): Promise<number> {
  const { stderr, code } = await running.finished;
  if (code !== 0 && code !== 1) throw new Error(stderr);
  return (Number(/VmHWM:\s+(\d+)/.exec(stderr)?.[1]) * 1024) / 1e6;
}

/** User and system time so far, from Linux's count of hundredths of a second. */
export function cpuMs({ child }: Running): number {
  const fields = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Starts socat listening on a free loopback port, and joins that to `other`. */
export async function socat(box: Sandbox, flags: string[], other: string): Promise<{ port: number; running: Running }> {
  const running = box.spawn('socat', '-d', '-d', ...flags, 'TCP-LISTEN:0,bind=127.0.0.1,nodelay', other);
  return { running, port: Number((await running.waitFor(/listening on .*:(\d+)\n/))[1]) };
}

/** Prints each figure as it comes, and then all as a table. */
export class Scoreboard {
  readonly #rows: string[][] = [];

  add(what: string, ours: string, other: string, holds: boolean): void {
    this.#rows.push([what, ours, other, holds ? 'holds' : 'MISSED']);
    console.error(this.#rows.at(-1)?.join(' | '));
    if (!holds) process.exitCode = 1;
  }

  print(): void {
    console.log(table([['What', 'sr-tape', 'Beside it', 'Target'], ...this.#rows]).join('\n'));
  }
}
