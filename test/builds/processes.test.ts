import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { OutputTail } from '../../builds/output-tail.ts';
import { it, toy } from '../support/fixtures.ts';
import { isAlive } from '../support/processes.ts';

it.runIf(process.platform === 'linux').for([
  ['timeout 60', 'an interrupt'],
  ['timeout 60 env -i', 'kill -9'],
  ['setsid --wait', 'kill -9'],
])('ends a hung server behind "%s", after %s', async ([launcher, how], { box }) => {
  box.write('idle.jsonl', '\n'.repeat(20));
  const running = box.start('replay', 'idle.jsonl', '--against', `${launcher} ${toy('--variant hangs --pids pids')}`);
  await expect.poll(() => existsSync(box.path('pids')) && box.read('pids') !== '', { timeout: 60_000 }).toBe(true);
  await running.stop(how === 'kill -9' ? 'SIGKILL' : 'SIGINT');
  const pids = box.read('pids').trim().split('\n').map(Number);
  await expect.poll(() => pids.filter(isAlive), { timeout: 20_000 }).toEqual([]);
});

it('keeps the message and place of a panic, whatever follows it', () => {
  const panic = ["thread 'main' (7) panicked at src/world.rs:12:5:", 'no path to the hub'];
  const frames = Array.from(
    { length: 200 },
    (_, depth) => `  ${depth}: bevy_ecs::run\n             at /rustc/lib.rs:${depth}:5\n`,
  );
  const linesAfter = (rest) => {
    const tail = new OutputTail();
    for (const text of ['loading\n', `${panic.join('\n')}\n`, 'stack backtrace:\n', ...frames, rest])
      tail.add(Buffer.from(text));
    return tail.lines();
  };
  expect(linesAfter('note: Some details are omitted, run with `RUST_BACKTRACE=full`\n')).toEqual(['loading', ...panic]);
  expect(linesAfter('saving\n'.repeat(50)).slice(0, 2)).toEqual(panic);
});
