// The world: sound builds that must not differ, and the time and memory that reading it takes.
import { readFileSync } from 'node:fs';
import { buildDebugPeer } from '../test/support/planted.ts';
import { seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import {
  type Bevy,
  buildVillageDependencies,
  edited,
  SOUND_CHANGES,
  VILLAGE_SOURCE,
  villageIn,
} from '../test/support/village.ts';
import { peakMb, race, Scoreboard, seconds, startWatched } from './measure.ts';

const SOUND = { scripts: 17, steps: 200 };
const LARGE = { args: ['--server-args', '--villagers 1000'], steps: 2000, runs: 4 };
const MOVES = ['MoveNorth', 'MoveSouth', 'MoveEast', 'MoveWest'];

const board = new Scoreboard();
const parts = process.argv.length > 2 ? process.argv.slice(2) : ['sound', 'cost'];
await buildDebugPeer();
await buildVillageDependencies();

function walkOf(seed: number): string {
  const random = seeded(seed);
  const lineOf = (tick: number): string =>
    random() < 0.3 ? JSON.stringify({ tick, action: MOVES[Math.floor(4 * random())] }) : '';
  return Array.from({ length: SOUND.steps - 1 }, (_, tick) => `${lineOf(tick)}\n`).join('');
}

async function compareSoundBuilds(bevy: Bevy): Promise<void> {
  await using box = new Sandbox();
  const [good, village] = [await villageIn(box, bevy, 'good').build(), villageIn(box, bevy, 'other')];
  const sources = Object.entries(SOUND_CHANGES).map(([name, edits]) => [name, edited(edits)]);
  for (const [name, source] of [['the same source', VILLAGE_SOURCE], ...sources]) {
    const build = await village.build(source);
    let identical = 0;
    for (let seed = 1; seed <= SOUND.scripts; seed++) {
      const { verdict, world } = await box.json(
        'replay',
        box.write('walk.jsonl', walkOf(seed)),
        '--against',
        build,
        '--good',
        good,
        '--world',
      );
      identical += Number(verdict === 'identical' && world.steps === SOUND.steps);
    }
    board.add(`Bevy ${bevy}, ${name}`, `${identical} of ${SOUND.scripts} identical`, '', identical === SOUND.scripts);
  }
}

async function measureCost(): Promise<void> {
  await using box = new Sandbox();
  const server = await villageIn(box, '0.18').build();
  const replay = (steps: number, runs: number, ...flags: string[]): string[] => {
    const script = box.write(`${steps}.jsonl`, '\n'.repeat(steps - 1));
    return ['replay', script, '--against', server, '--runs', String(runs), ...LARGE.args, ...flags];
  };
  let builds = 0;
  const run = async (words: string[]): Promise<void> => {
    const { code, stderr } = await box.run(...words);
    if (code !== 0) throw new Error(stderr);
    builds += stderr.split('Building a traced copy').length - 1;
  };
  await run(replay(2, 2, '--world'));
  // The difference between two numbers of runs leaves out all that a command does once.
  const commands = [[], ['--world']].flatMap((flags) =>
    [2, 2 + LARGE.runs].map((runs) => replay(LARGE.steps, runs, ...flags)),
  );
  const [few = 0, many = 0, fewWith = 0, manyWith = 0] = await race(3, ...commands.map((words) => () => run(words)));
  const [plain, withWorld] = [(many - few) / LARGE.runs, (manyWith - fewWith) / LARGE.runs];
  board.add('One run', seconds(withWorld), `${seconds(plain)} without`, withWorld <= 2 * plain);
  console.error(`A command of ${2 + LARGE.runs} runs: ${seconds(manyWith)}, and ${seconds(many)} without`);
  const peaks: string[][] = [];
  for (const steps of [LARGE.steps, 10 * LARGE.steps]) {
    const running = startWatched(box, ...replay(steps, 2, '--world'));
    let serverMb = 0;
    const timer = setInterval(() => {
      serverMb = Math.max(serverMb, peakOfServers(running.child.pid ?? 0));
    }, 100);
    peaks.push([await peakMb(running).finally(() => clearInterval(timer)), serverMb].map((mb) => mb.toFixed(0)));
  }
  for (const [index, who] of ['sr-tape', 'the server'].entries()) {
    const [short, long] = peaks.map((both) => Number(both[index])) as [number, number];
    board.add(`Peak memory of ${who}, ten times the steps`, `${long} MB`, `${short} MB`, long <= 1.2 * short);
  }
  board.add('Traced builds', String(builds), '', builds === 1);
}

/** In MB. A process may end while we look at it. */
function peakOfServers(pid: number): number {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    if (/^Name:\s+settled/.test(status)) return (Number(/VmHWM:\s+(\d+)/.exec(status)?.[1] ?? 0) * 1024) / 1e6;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    return Math.max(0, ...children.map((child) => peakOfServers(Number(child))));
  } catch {
    return 0;
  }
}

if (parts.includes('sound')) for (const bevy of ['0.18', '0.20'] as const) await compareSoundBuilds(bevy);
if (parts.includes('cost')) await measureCost();
board.print();
