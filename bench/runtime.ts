// What the shim costs and finds, for each loop of the Bevy peer. Name parts to run only those.

import { parseArgs } from 'node:util';
import { split } from 'shlex';
import { encodeBlock } from '../store/block.ts';
import { BlockDraft } from '../store/block-draft.ts';
import { NO_DATA, type TapeRecord } from '../store/record.ts';
import { campaign, saveOf, setUpCampaign } from '../test/support/campaign.ts';
import { buildRustPeer, loopsOf, RUST_PEER, THREADED_PEER } from '../test/support/peers.ts';
import { walkOf } from '../test/support/planted.ts';
import { atRandomMoments, type Play, play, seeded } from '../test/support/player.ts';
import { CLI, Sandbox } from '../test/support/sandbox.ts';
import { recordsOf } from '../test/support/tapes.ts';
import { keepCoresBusy } from './busy.ts';
import { race, Scoreboard } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { loop: { type: 'string', default: '' }, beside: { type: 'string' } },
});
const LOOPS = Object.entries(loopsOf()).filter(([name]) => name.includes(flags.loop));
const HOUR_MS = 3_600_000;

await buildRustPeer();
await using box = new Sandbox();
const board = new Scoreboard();

async function playDirectly(build: string, plan: Play): Promise<void> {
  const [program = '', ...words] = split(build);
  const server = box.spawn(program, ...words, '--port', '0');
  await play(await server.port(), plan);
  await server.finished;
}

const record = (build: string, steps: number, onStep = atRandomMoments(seeded(1), 50)) =>
  box.record(['--server', build], (port) => play(port, { steps, onStep }));

async function speed(): Promise<void> {
  const steps = 6000;
  const random = seeded(1);
  const lines = Array.from({ length: steps - 1 }, (_, tick) => (random() < 0.5 ? [{ tick, action: 'MoveEast' }] : []));
  box.write('walk.jsonl', lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  for (const [name, build] of LOOPS) {
    const { run } = await box.json('replay', 'walk.jsonl', '--against', build, '--pace', 'step');
    const flatOut = `${build.replace(/ --(loop \S+|fixed-io)/g, '')} --loop flat-out`;
    let holds = true;
    const replay = async (): Promise<void> => {
      holds &&= (await box.json('replay', run, '--against', build, '--pace', 'step')).verdict === 'identical';
    };
    const [ours = 0, own = 0] = await race(3, replay, () => playDirectly(flatOut, { steps }));
    const rate = (ms: number): string => `${Math.round((steps * 1000) / ms)} steps/s`;
    const share = Math.round((100 * own) / ours);
    board.add(`Speed: ${name}`, `${rate(ours)}, ${share} %`, `flat out ${rate(own)}`, holds && share >= 90);
  }
}

/** Plays for 400 steps of 50 ms, and gives the mean time between snapshots as the client sees it. */
async function periodOf(playWith: (plan: Play) => Promise<unknown>, isSleepless: boolean): Promise<number> {
  const [skipped, steps] = [20, isSleepless ? 10_000 : 400];
  const [times, press] = [[] as number[], atRandomMoments(seeded(1), 50)];
  const onStep: Play['onStep'] = (step, send, write) => {
    times.push(performance.now());
    if (!isSleepless || step % 32 === 0) press?.(step, send, write);
  };
  await playWith({ steps, onStep });
  return ((times.at(-1) ?? 0) - (times[skipped] ?? 0)) / (times.length - 1 - skipped);
}

/** Snapshots are compressed apart from the rest, so they are left out. */
async function clockBytesAnHour(id: string): Promise<number> {
  const records = (await recordsOf(box.dir, id)).map((record) =>
    record.kind === 'snapshot' ? { ...record, data: NO_DATA } : record,
  );
  const sizeOf = async (kept: TapeRecord[]): Promise<number> => {
    let [draft, size] = [new BlockDraft(0, 0), 0];
    for (const record of kept) {
      draft.add(record);
      if (!draft.isFull && record !== kept.at(-1)) continue;
      size += (await encodeBlock(draft)).length;
      draft = draft.next();
    }
    return size;
  };
  const added = (await sizeOf(records)) - (await sizeOf(records.filter(({ kind }) => kind !== 'clock')));
  return (added * HOUR_MS * 1000) / (records.findLast(({ kind }) => kind === 'snapshot')?.timeUs ?? 0);
}

async function cost(): Promise<void> {
  for (const [name, build] of LOOPS) {
    const isSleepless = name === 'no wait, I/O in Update';
    const own = await periodOf((plan) => playDirectly(build, plan), isSleepless);
    const ours = await periodOf(({ steps, onStep }) => record(build, steps, onStep), isSleepless);
    const change = 100 * (ours / own - 1);
    const inMs = (period: number): string => `${period.toFixed(2)} ms`;
    board.add(`Period: ${name}`, `${inMs(ours)}, ${change.toFixed(2)} %`, inMs(own), Math.abs(change) < 1);
    const kilobytes = Math.round((await clockBytesAnHour('latest')) / 1000);
    board.add(`An hour's clock: ${name}`, `${kilobytes} kB`, '', kilobytes < 300);
  }
}

async function faults(): Promise<void> {
  using _busy = keepCoresBusy();
  const expectDivergence = async (what: string, step: number, ...args: string[]): Promise<void> => {
    const { verdict, firstDivergence } = await box.json('replay', ...args);
    const holds = verdict === 'diverged' && firstDivergence.step === step;
    board.add(what, `${verdict} at ${firstDivergence?.step}`, `planted at ${step}`, holds);
  };
  for (const [name, loop] of LOOPS) {
    const build = `${loop} --movement delta`;
    const [{ id }, faulty] = [await record(build, 60), `${build} --fault guard-jumps`];
    await expectDivergence(`Fault: ${name}`, 37, id, '--against', faulty);
    await expectDivergence(`Fault, --good: ${name}`, 37, id, '--against', faulty, '--good', build);
  }
  const timed = (ms: number): string => `${RUST_PEER} --movement timer --timer-ms ${ms}`;
  const { id } = await record(timed(15_000), 320);
  const step = Number(/changes post on step (\d+)/.exec((await box.run('show', id, '--log')).stdout)?.[1]);
  await expectDivergence('15 s to 30 s', step, id, '--against', timed(30_000));
  await expectDivergence('15 s to 30 s, --good', step, id, '--against', timed(30_000), '--good', timed(15_000));
}

async function entropy(): Promise<void> {
  const [hashed, racing] = [`${RUST_PEER} --fault hash-set`, `${THREADED_PEER} --threads 8 --fault race`];
  const first = await box.json('replay', (await record(RUST_PEER, 20)).id, '--against', hashed);
  board.add('Hash order', first.verdict, '', first.verdict === 'nondeterministic');
  const again = await box.json('replay', first.run, '--against', hashed, '--entropy', first.entropy, '--runs', '20');
  board.add('With --entropy', `${again.verdict} in ${again.runs} runs`, '', again.verdict === 'identical');
  const { verdict } = await box.json('replay', (await record(racing, 200)).id, '--against', racing);
  board.add('A race', verdict, '', verdict === 'nondeterministic');
}

/** `--beside` names the main.js of another version, which makes its own tape. */
async function verdictTime(): Promise<void> {
  const replays = [];
  for (const [index, main] of [CLI, flags.beside ?? CLI].entries()) {
    const start = (...args: string[]) => box.spawn(process.execPath, main, ...args, '--store', `store-${index}`);
    const recorder = start('record', '--listen', '0', '--once', '--server', RUST_PEER);
    await play(await recorder.port(), { steps: 300, onStep: atRandomMoments(seeded(1), 50) });
    await recorder.finished;
    replays.push(async () => {
      const faulty = `${RUST_PEER} --fault guard-jumps --fault-tick 150`;
      const { stdout } = await start('replay', 'latest', '--against', faulty).finished;
      if (!/^diverged.*step 150/.test(stdout)) throw new Error(stdout);
    });
  }
  const [ours = 0, other = 0] = await race(5, ...replays);
  const inSeconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
  board.add('To a divergence at step 150', inSeconds(ours), inSeconds(other), !flags.beside || ours < other / 5);
}

/** The whole `replay` command beside that of the version that `--beside` names. Each replays a tape of its own. */
async function replayTime(): Promise<void> {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  const cases: [name: string, build: string, steps: number, repeats: number][] = [
    ['300 steps', RUST_PEER, 300, 41],
    ['6,000 steps', RUST_PEER, 6000, 5],
    ['2,000 steps, multi_threaded', `${THREADED_PEER} --loop runner --threads 8`, 2000, 21],
    // An autosave that is not loaded again, which the other version could not replay.
    ['2,000 steps of the campaign', `sh -c 'rm -f saves/*; exec ${campaign()} "$@"' sh`, 2000, 15],
  ];
  for (const [name, build, steps, repeats] of cases) {
    box.write('walk.jsonl', walkOf(steps));
    const replays = [];
    for (const [index, main] of [CLI, flags.beside ?? CLI].entries()) {
      const replay = (...args: string[]) =>
        box.spawn(process.execPath, main, 'replay', ...args, '--against', build, '--store', `store-${index}`).finished;
      await replay('walk.jsonl', '--name', 'tape');
      replays.push(async () => {
        const { stdout, stderr } = await replay('tape');
        if (!stdout.startsWith('identical')) throw new Error(stdout + stderr);
      });
    }
    const [ours = 0, other = 0] = await race(repeats, ...replays);
    const change = 100 * (ours / other - 1);
    board.add(
      `Replay of ${name}`,
      `${Math.round(ours)} ms, ${change.toFixed(1)} %`,
      `${Math.round(other)} ms`,
      change <= 3,
    );
  }
}

const PARTS = { speed, cost, faults, entropy, 'verdict-time': verdictTime, 'replay-time': replayTime };
for (const [name, part] of Object.entries(PARTS)) if (parts.length === 0 || parts.includes(name)) await part();
board.print();
