// Speed and size on an hour of play, side by side with the tools that one would use otherwise.
import { parseArgs } from 'node:util';
import { Sandbox } from '../test/support/sandbox.ts';
import { measureContent } from './content.ts';
import { makeHour } from './hour.ts';
import { Scoreboard } from './measure.ts';
import { measureMemory } from './memory.ts';
import { measureDiff, measureExport, measureSize, measureStart } from './reading.ts';
import { measureCpu, measureFlatOut, measureRoundTrip } from './recording.ts';
import { measureViewer } from './viewer.ts';

const PARTS: Record<string, (box: Sandbox, board: Scoreboard) => Promise<void>> = {
  size: measureSize,
  export: measureExport,
  start: measureStart,
  diff: measureDiff,
  viewer: measureViewer,
  content: measureContent,
  latency: measureRoundTrip,
  cpu: measureCpu,
  'flat-out': measureFlatOut,
  memory: (box, board) => measureMemory(box, board, 1),
  'memory-long': (box, board) => measureMemory(box, board, 10),
};

const { positionals } = parseArgs({ allowPositionals: true });
const unknown = positionals.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(', ')}.`);

await using box = new Sandbox();
const board = new Scoreboard();
console.error('Making an hour of play');
await makeHour(box);
for (const [name, measure] of Object.entries(PARTS))
  if (positionals.length === 0 || positionals.includes(name)) await measure(box, board);
board.print();
