// Kills and races every command that writes. Each file must then be wholly old or wholly new.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { importTape } from '../../store/care/share.ts';
import { IS_SOAK, it } from '../support/fixtures.ts';
import { seeded } from '../support/player.ts';
import { payloadsOf, storeIn, workspaceIn } from '../support/tapes.ts';

const SAMPLE = join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1', 'sealed.srtape');
const digestOf = async (box, reference) =>
  Buffer.concat(await payloadsOf(box.dir, reference, 'snapshot', 'input')).toString('base64');

/** The store has between `fewest` and `most` tapes, and each is the whole sample. */
async function expectWholeTapes(box, fewest, most) {
  const entries = await storeIn(box.dir).entries();
  expect(entries.length).toBeGreaterThanOrEqual(fewest);
  expect(entries.length).toBeLessThanOrEqual(most);
  for (const { id, manifest } of entries)
    expect([manifest?.summary.complete, (await digestOf(box, id)) === (await digestOf(box, SAMPLE))]).toEqual([
      true,
      true,
    ]);
}

const asBytes = (box, name) => readFileSync(box.path(name)).toString('base64');

/** `prepare` makes the old state in `folder`. `state` is what must be as before or as after a whole run. */
const COMMANDS = {
  import: {
    rounds: 200,
    folder: 'recordings',
    args: ['import', SAMPLE],
    check: (box, isKill) => expectWholeTapes(box, isKill ? 0 : 1, 1),
  },
  recover: {
    rounds: 200,
    folder: 'recordings',
    args: ['recover', SAMPLE],
    check: (box, isKill) => expectWholeTapes(box, isKill ? 0 : 2, isKill ? 1 : 2),
  },
  rm: {
    rounds: 200,
    folder: 'recordings',
    prepare: (box) => importTape(workspaceIn(box.dir), SAMPLE),
    args: ['rm', 'sealed'],
    mayLoseRace: true,
    check: (box, isKill) => expectWholeTapes(box, 0, isKill ? 1 : 0),
  },
  export: {
    rounds: 200,
    folder: 'out',
    prepare: (box) => cpSync(SAMPLE.replace('v1', 'v2'), box.path('out/bug.srtape')),
    args: ['export', SAMPLE, '--out', 'out/bug.srtape'],
    state: (box) => asBytes(box, 'out/bug.srtape'),
  },
  'suite --update': {
    rounds: 80,
    folder: 'tapes',
    prepare: async (box) => {
      box.write('idle.jsonl', '\n');
      await box.run(
        'export',
        (await box.json('replay', 'idle.jsonl', '--against', 'gauntlet')).run,
        '--out',
        'tapes/idle.srtape',
      );
    },
    args: ['suite', 'tapes', '--against', 'gauntlet:entity-order', '--update'],
    state: (box) => digestOf(box, box.path('tapes/idle.srtape')),
  },
  'golden update': {
    rounds: 120,
    folder: 'golden',
    prepare: (box) => {
      box.write('sr-tape.yaml', 'golden: { scenarios: { hub: { ticks: [1] } } }\n');
      return box.run('golden', 'update', '--against', 'gauntlet');
    },
    args: ['golden', 'update', '--against', 'gauntlet:entity-order'],
    state: (box) => asBytes(box, 'golden/hub_tick_1.json'),
  },
};

it.for(Object.entries(COMMANDS))(
  'leaves no half file when %s is killed or raced',
  { timeout: 3_600_000 },
  async ([name, command], { box }) => {
    const { rounds, folder, prepare, args, state, check, mayLoseRace } = command;
    const [random, saved] = [seeded(rounds), join(box.root, 'saved')];
    mkdirSync(box.path(folder));
    await prepare?.(box);
    cpSync(box.path(folder), saved, { recursive: true });
    const before = await state?.(box);
    if (state) expect((await box.run(...args)).code).toBe(0);
    const after = await state?.(box);
    let kills = 0;
    for (let round = 0; round < (IS_SOAK ? rounds : 2); round++) {
      rmSync(box.path(folder), { recursive: true });
      cpSync(saved, box.path(folder), { recursive: true });
      const isKill = round % 4 !== 1;
      const running = (isKill ? [0] : [0, 1]).map(() => box.start(...args));
      // The kill comes at a random moment soon after the first write.
      const delayMs = 100 * random() ** 4;
      const watcher = watch(box.path(folder)).once(
        'change',
        () => isKill && setTimeout(() => running[0].stop('SIGKILL'), delayMs),
      );
      const codes = (await Promise.all(running.map(({ finished }) => finished))).map(({ code }) => code);
      watcher.close();
      kills += Number(codes[0] === null);
      if (!isKill) expect(mayLoseRace ? [Math.min(...codes), 0] : codes).toEqual([0, 0]);
      if (check) await check(box, isKill);
      else expect((isKill ? [before, after] : [after]).includes(await state(box))).toBe(true);
      if (!isKill) expect(readdirSync(box.path(folder)).filter((entry) => /\.(part|\d+)$/.test(entry))).toEqual([]);
    }
    if (state) expect(before === after).toBe(false);
    if (IS_SOAK)
      console.info(`${name}: ${rounds / 4} races, and ${kills} of ${(rounds * 3) / 4} kills came before its end`);
  },
);
