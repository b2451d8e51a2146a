// Playing on from a moment of the Bevy peer: whether it is exact, and what it costs. Name parts to run only those.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { split } from 'shlex';
import { inParallel } from '../base/pool.ts';
import { buildRustPeer, loopsOf, RUST_PEER } from '../test/support/peers.ts';
import { walkOf } from '../test/support/planted.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Client, Recorder } from '../test/support/playing-on.ts';
import { resumeAndCheck } from '../test/support/resumed-peer.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { Scoreboard, seconds, timed } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { resumes: { type: 'string', default: '200' }, loop: { type: 'string', default: '' } },
});
const LOOPS = Object.entries(loopsOf()).filter(([name]) => name.includes(flags.loop));
const SLEEPLESS = 'no wait, I/O in Update';
const TWENTY_MINUTES = 24_000;
/** A server is left waiting for longer than this, and Bevy's own limit on a delta is 250 ms. */
const JUMP_MS = 200;

await buildRustPeer();
const board = new Scoreboard();

async function handovers(): Promise<void> {
  await inParallel(LOOPS, 2, async ([name, loop]) => {
    await using box = new Sandbox();
    const [build, random] = [`${loop} --movement delta`, seeded(LOOPS.findIndex(([other]) => other === name))];
    const onStep = atRandomMoments(random, name === SLEEPLESS ? 2 : 50);
    // It ends past a block's end.
    const { id, steps } = await box.record(['--server', build], (port) => play(port, { steps: 300, onStep }));
    const rounds = [];
    while (rounds.length < Number(flags.resumes) / LOOPS.length) {
      const plan = { tape: id, build, step: Math.floor(random() * steps), waitMs: JUMP_MS + 100 + random() * 200 };
      const round = await resumeAndCheck(box, plan);
      const holds = round.follows && round.hasEachInputOnce && round.hasWholeClock && round.verdict === 'identical';
      if (!holds || round.deltaMs >= JUMP_MS) console.error(name, plan.step, round);
      rounds.push({ ...round, holds });
    }
    const [exact, longest] = [
      rounds.filter(({ holds }) => holds).length,
      Math.max(...rounds.map(({ deltaMs }) => deltaMs)),
    ];
    const figure = `${exact} of ${rounds.length}, longest first delta ${longest.toFixed(1)} ms`;
    board.add(`Resumes: ${name}`, figure, '', exact === rounds.length && longest < JUMP_MS);
  });
}

async function speed(): Promise<void> {
  await using box = new Sandbox();
  box.write('walk.jsonl', walkOf(TWENTY_MINUTES));
  await box.run('replay', 'walk.jsonl', '--against', RUST_PEER, '--name', 'long', '--runs', '1');
  const times = { replay: [] as number[], reach: [] as number[], back: [] as number[] };
  for (let repeat = 0; repeat < 3; repeat++) {
    times.replay.push(await timed(() => box.run('replay', 'long', '--against', RUST_PEER, '--runs', '1')));
    const startedAt = performance.now();
    const recorder = new Recorder(box, '--server', RUST_PEER, '--resume', 'long', '--once');
    const client = await recorder.connect();
    await client.steps(1);
    times.reach.push(performance.now() - startedAt);
    await recorder.standby();
    const back = (): Promise<unknown> =>
      Promise.all([recorder.post('/back-to-mark'), client.until(() => client.jumps.length > 0)]);
    times.back.push(await timed(back));
    await client.leave();
    await recorder.tapes();
  }
  const [replay, reach, back] = [times.replay, times.reach, times.back].map(median) as [number, number, number];
  board.add(
    'To minute 20',
    `${seconds(reach)}, ${(reach / replay).toFixed(2)} times`,
    `replay ${seconds(replay)}`,
    reach <= 1.1 * replay,
  );
  board.add(
    'Back to the mark',
    `${Math.round(back)} ms, 1/${Math.round(reach / back)}`,
    seconds(reach),
    back < reach / 20,
  );
}

/** The mean time between snapshots as the client sees it, from the first. */
async function periodOf(recorder: Recorder, isSleepless: boolean): Promise<number> {
  const times: number[] = [];
  const client = await recorder.connect(({ tick }, self: Client) => {
    times.push(performance.now());
    if (tick % (isSleepless ? 64 : 2) === 0) self.press('MoveEast');
  });
  await client.steps(isSleepless ? 5000 : 100);
  await client.leave();
  await recorder.tapes();
  return ((times.at(-1) ?? 0) - (times[0] ?? 0)) / (times.length - 1);
}

async function period(): Promise<void> {
  await using box = new Sandbox();
  box.write('walk.jsonl', walkOf(300));
  box.write('long.jsonl', walkOf(4000));
  const compare = async (what: string, build: string, source: string, isSleepless: boolean): Promise<void> => {
    const periods = [[], []] as [number[], number[]];
    // They take turns, so that noise falls on both alike.
    for (let turn = 0; turn < (isSleepless ? 14 : 6); turn++) {
      const recorder = new Recorder(box, '--server', build, '--once', ...(turn % 2 === 0 ? [] : ['--resume', source]));
      periods[turn % 2]?.push(await periodOf(recorder, isSleepless));
    }
    const [plain, resumed] = periods.map(median) as [number, number];
    const change = 100 * (resumed / plain - 1);
    board.add(
      `Period: ${what}`,
      `${resumed.toFixed(2)} ms, ${change.toFixed(2)} %`,
      `${plain.toFixed(2)} ms`,
      Math.abs(change) < 1,
    );
  };
  for (const [name, build] of LOOPS) await compare(name, build, 'walk.jsonl', name === SLEEPLESS);
  await compare('while a second server steps', RUST_PEER, 'long.jsonl', false);
}

/** A fork keeps one thread, and shares an epoll with its parent. */
async function canBeForked(box: Sandbox, build: string): Promise<boolean> {
  const [program = '', ...words] = split(build);
  const server = box.spawn(program, ...words, '--port', '0');
  const client = new Client(await server.port());
  await client.steps(5);
  const at = (...names: string[]): string => join('/proc', String(server.child.pid), ...names);
  const hasEpoll = readdirSync(at('fd')).some((fd) => readlinkSync(at('fd', fd)).includes('eventpoll'));
  const threads = readdirSync(at('task')).length;
  await client.leave();
  return threads === 1 && !hasEpoll;
}

/** The most that checkpoints could spare `shrink`: each run's steps that an earlier run began with too, by the peer's own dumps. */
async function stepsRepeatedByShrink(box: Sandbox, fault: string, ...more: string[]): Promise<number> {
  rmSync(box.path('dumps'), { recursive: true, force: true });
  const script = `#!/bin/sh\nat=dumps/$(date +%s%N)\nln -s /dev/null $at.sent\nexec ${RUST_PEER} --update-us 0 --dump $at "$@"\n`;
  const dumping = box.write('dumps/server', script, 0o755);
  box.env.SR_TAPE_REAL_WRITES = 'dumps';
  await box.run('shrink', 'walk.jsonl', '--against', `${dumping} --fault ${fault}`, '--out', `${fault}.jsonl`, ...more);
  const [starts, steps] = [new Set<string>(), { all: 0, repeated: 0 }];
  for (const name of readdirSync(box.path('dumps'))
    .filter((file) => file.endsWith('.received'))
    .sort()) {
    const [bytes, start] = [readFileSync(box.path('dumps', name)), createHash('sha256')];
    for (let at = 0; at + 4 <= bytes.length; at += 4 + bytes.readUInt32BE(at)) {
      const digest = start
        .update(bytes.subarray(at, at + 4 + bytes.readUInt32BE(at)))
        .copy()
        .digest('base64');
      steps.all++;
      if (starts.has(digest)) steps.repeated++;
      starts.add(digest);
    }
  }
  return steps.repeated / steps.all;
}

async function checkpoints(): Promise<void> {
  await using box = new Sandbox();
  for (const [name, build] of LOOPS)
    board.add(`Can be forked: ${name}`, (await canBeForked(box, build)) ? 'yes' : 'no', '', true);
  // The fault's two inputs lie far apart, as in bench/cliffs.ts.
  const lines = walkOf(10_030).split('\n').slice(0, 9999);
  const lineOf = (action: string): string => JSON.stringify({ tick: 0, action });
  box.write('walk.jsonl', lines.with(3700, lineOf('ToggleStanceUp')).with(-1, lineOf('TeleportToHub')).join('\n'));
  for (const [fault = '', ...more] of [
    ['teleport-crash'],
    ['teleport-overshoots', '--good', `${RUST_PEER} --update-us 0`],
  ]) {
    const share = await stepsRepeatedByShrink(box, fault, ...more);
    board.add(`Steps that shrink repeats: ${fault}`, `${Math.round(100 * share)} %`, '', true);
  }
}

const PARTS = { handovers, speed, period, checkpoints };
for (const [name, part] of Object.entries(PARTS)) if (parts.length === 0 || parts.includes(name)) await part();
board.print();
