// Shapes of snapshots, scripts and stores on which time or memory could jump, each at its usual size and at ten times that.
import { cpSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { readManifest, writeManifest } from '../store/folder.ts';
import { newTapeId } from '../store/header.ts';
import { buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { writeTape } from '../test/support/tapes.ts';
import { HOUR_STEPS, QUICK_PEER, walk } from './hour.ts';
import { cpuMs, peakMb, race, Scoreboard, seconds, startWatched, timed } from './measure.ts';

const { positionals: parts } = parseArgs({ allowPositionals: true });
/** Ten times the size may take this many times as long, which is about n log n. */
const GROWTH_MAX = 13;

await buildRustPeer();
await using box = new Sandbox();
const board = new Scoreboard();

const listOf = <Item>(length: number, item: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => item(index));

/** `prepare` gives the work to time for a size. */
async function scale(
  what: string,
  usual: number,
  prepare: (size: number) => Promise<() => Promise<unknown>>,
): Promise<void> {
  const [small, large] = [await timed(await prepare(usual)), await timed(await prepare(10 * usual))];
  board.add(`${what}: ${10 * usual}`, seconds(large), `${usual}: ${seconds(small)}`, large <= GROWTH_MAX * small);
}

async function expectExit(code: number, ...args: string[]): Promise<void> {
  const finished = await box.run(...args);
  if (finished.code !== code) throw new Error(`${args.join(' ')}:\n${finished.stdout}${finished.stderr}`);
}

async function cells(): Promise<void> {
  for (const [what, everyNth] of Object.entries({ 'one in a thousand differs': 1000, 'all differ': 1 })) {
    await scale(`Cells, ${what}`, 100_000, async (size) => {
      const tapeOf = (change: number): Promise<string> =>
        writeTape(box.dir, { snapshots: [{ cells: listOf(size, (at) => (at % 97) + (at % everyNth ? 0 : change)) }] });
      const ids = [await tapeOf(0), await tapeOf(1)];
      return async () => {
        const mb = await peakMb(startWatched(box, 'diff', ...ids));
        board.add(`Memory for ${size} cells, ${what}`, `${mb.toFixed(0)} MB`, '', mb < 200);
      };
    });
  }
}

function unordered(): Promise<void> {
  return scale('Unordered items with a tolerance', 5000, async (size) => {
    const spark = (at: number, drift: number) => ({ x: (at % 200) + drift, y: Math.floor(at / 200) + drift });
    const first = await writeTape(box.dir, { snapshots: [{ sparks: listOf(size, (at) => spark(at, 0.5)) }] });
    const second = await writeTape(box.dir, {
      snapshots: [{ sparks: listOf(size, (at) => spark(size - 1 - at, 0.504)) }],
    });
    return () => expectExit(0, 'diff', first, second, '--unordered', 'sparks', '--tolerance', '0.01');
  });
}

const jsonlOf = (name: string, lines: Iterable<string>): string => box.write(name, `${[...lines].join('\n')}\n`);

async function lint(): Promise<void> {
  for (const steps of [HOUR_STEPS / 10, HOUR_STEPS]) {
    const away = listOf(600, (tick) => JSON.stringify([{ tick, action: tick % 2 ? 'MoveEast' : 'MoveSouth' }]));
    for (const [name, start] of Object.entries({ narrow: [], wide: away }))
      await box.json(
        'replay',
        jsonlOf('lint.jsonl', [...start, ...walk(steps - start.length)]),
        '--against',
        QUICK_PEER,
        '--name',
        name,
      );
    const [narrow = 0, wide = 0, verify = 0] = await race(
      3,
      () => expectExit(0, 'lint', 'narrow'),
      () => expectExit(0, 'lint', 'wide'),
      () => expectExit(0, 'verify', 'wide'),
    );
    const others = `narrow ${seconds(narrow)}, verify ${seconds(verify)}`;
    board.add(
      `lint of ${steps} steps with wide numbers`,
      seconds(wide),
      others,
      wide <= 2 * narrow && wide < 10 * verify,
    );
  }
}

async function jsonl(): Promise<void> {
  const peaks: number[] = [];
  await scale('Lines of JSONL', HOUR_STEPS, async (steps) => {
    const file = jsonlOf('long.jsonl', walk(steps));
    return async () => peaks.push(await peakMb(startWatched(box, 'replay', file, '--against', QUICK_PEER)));
  });
  const [one = 0, ten = 0] = peaks;
  board.add('Memory for ten hours of JSONL', `${ten.toFixed(0)} MB`, `one hour ${one.toFixed(0)} MB`, ten <= 1.1 * one);
}

async function rm(): Promise<void> {
  const model = await writeTape(box.dir, { snapshots: [{ tick: 0 }] });
  const manifest = await readManifest(box.path('recordings', model), model);
  await scale('rm of 20 names, tapes in the store', 1000, async (size) => {
    for (let number = 0; number < size; number++) {
      const header = { ...manifest.header, id: newTapeId(), name: `tape-${number}` };
      cpSync(box.path('recordings', model), box.path(`store-${size}`, header.id), { recursive: true });
      await writeManifest(box.path(`store-${size}`, header.id), { ...manifest, header, writer: null });
    }
    return () => expectExit(0, 'rm', ...listOf(20, (number) => `tape-${number}`), '--store', `store-${size}`);
  });
}

/** The two inputs lie far apart, among a move on every other step. */
async function shrink(): Promise<void> {
  for (const [fault, good] of Object.entries({ 'teleport-crash': [], 'teleport-overshoots': ['--good', RUST_PEER] })) {
    for (const steps of [1000, 10_000]) {
      const planted = { [Math.floor(steps * 0.37)]: 'ToggleStanceUp', [steps - 2]: 'TeleportToHub' };
      const lines = [...walk(steps)].map((line, tick) =>
        planted[tick] ? JSON.stringify([{ tick, action: planted[tick] }]) : line,
      );
      const file = jsonlOf('shrink.jsonl', lines);
      const whole = await timed(() => expectExit(0, 'replay', file, '--against', RUST_PEER, '--runs', '1'));
      const ours = await timed(async () => {
        const { after } = await box.json(
          'shrink',
          file,
          '--against',
          `${RUST_PEER} --fault ${fault}`,
          ...good,
          '--out',
          'small.jsonl',
        );
        if (after.inputs !== 2) throw new Error(`It kept ${after.inputs} inputs.`);
      });
      const what = `Shrinking ${steps} steps, ${good.length > 0 ? 'a difference' : 'a crash'}`;
      board.add(
        what,
        `${seconds(ours)}, ${(ours / whole).toFixed(1)} replays`,
        `one replay ${seconds(whole)}`,
        ours <= 20 * whole,
      );
    }
  }
}

const CROWD_STEPS = { skipped: 100, all: 700 };

/** The time that a step takes as the client sees it, and the share of a core that `cpu` counts meanwhile. */
async function playCrowd(port: number, cpu: () => number): Promise<{ ms: number; share: number }> {
  const [press, samples] = [atRandomMoments(seeded(1), 50), [] as [wall: number, cpu: number][]];
  await play(port, {
    steps: CROWD_STEPS.all + 2,
    onStep: (step, send, write) => {
      if (step === CROWD_STEPS.skipped || step === CROWD_STEPS.all) samples.push([performance.now(), cpu()]);
      press?.(step, send, write);
    },
  });
  const [[from, cpuFrom] = [0, 0], [to, cpuTo] = [0, 0]] = samples;
  return { ms: (to - from) / (CROWD_STEPS.all - CROWD_STEPS.skipped), share: (100 * (cpuTo - cpuFrom)) / (to - from) };
}

async function crowd(): Promise<void> {
  for (const size of [500, 5000, 20_000]) {
    const own = await playCrowd(
      await box.spawn(RUST_PEER, '--crowd', String(size), '--test-mode', '--port', '0').port(),
      () => 0,
    );
    const recorder = box.start(
      'record',
      '--server',
      `${RUST_PEER} --crowd ${size}`,
      '--listen',
      '0',
      '--once',
      '--json',
    );
    const { ms, share } = await playCrowd(await recorder.port(), () => cpuMs(recorder));
    const isWhole = !(await recorder.finished).stderr.includes('unrecorded');
    const holds = isWhole && ms <= 1.05 * own.ms && (size > 5000 || share < 20);
    const ours = `${share.toFixed(1)} % of a core, ${ms.toFixed(1)} ms a step`;
    board.add(`Recording ${size} entities`, ours, `unrecorded ${own.ms.toFixed(1)} ms`, holds);
  }
}

for (const [name, part] of Object.entries({ cells, unordered, lint, jsonl, rm, shrink, crowd }))
  if (parts.length === 0 || parts.includes(name)) await part();
board.print();
