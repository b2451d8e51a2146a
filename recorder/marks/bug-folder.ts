import { existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isInside } from '../../base/paths.ts';
import { shellLine } from '../../base/shell.ts';
import { serverArgsFor } from '../../builds/origin.ts';
import type { Project } from '../../config/project.ts';
import { FileSink } from '../../store/file-sink.ts';
import { inputLines } from '../../store/input-lines.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { Script } from '../../store/script.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import { formatGolden, formatJson } from '../../wire/json-write.ts';
import { formatLine } from '../../wire/jsonl.ts';
import { withNames } from '../../wire/naming.ts';
import type { Profile } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';
import type { Integer, Value } from '../../wire/value.ts';
import type { Recording } from '../recording.ts';

export interface BugOptions {
  /** Where bug folders go. By default, `bugs` in the store. */
  bugs?: string;
  /** How many snapshots a bug folder keeps. */
  historyBuffer?: number;
}

export interface Marked {
  tape: string;
  step: number;
  tick: Integer | null;
  note: string;
  folder: string;
}

const HISTORY_STEPS = 60;
const TAPE_NAME = 'bug.srtape';

/** Marks a step of a live recording, and writes all that it takes to see that moment again. */
export async function captureBug(
  project: Project,
  recording: Recording,
  note: string,
  options: BugOptions,
  step: number,
): Promise<Marked> {
  const { store, profile } = project;
  const { id } = recording.header;
  await recording.mark(note, step);
  await using tape = await store.open(id);
  const folder = newFolder(join(options.bugs ?? join(store.path, 'bugs'), `${id}-step-${step}`));
  const snapshot = await valueAt(tape, step, profile);
  async function* history(): AsyncGenerator<string> {
    const first = Math.max(0, step + 1 - (options.historyBuffer ?? HISTORY_STEPS));
    for (let past = first; past <= step; past++) yield `${formatJson(await valueAt(tape, past, profile))}\n`;
  }
  async function* inputs(): AsyncGenerator<string> {
    const script = (await Script.ofTape(tape)).cutTo(step + 1);
    for await (const batch of inputLines(script, profile, () => undefined)) yield `${formatLine(batch)}\n`;
  }
  // Write the tape first, since the other files can be made from it.
  await tape.copyTo(await FileSink.create(join(folder, TAPE_NAME), tape.header), join(folder, TAPE_NAME));
  const files = {
    'note.txt': `${note}\n`,
    'snapshot.txt': formatSnapshotText(snapshot, profile),
    'snapshot.json': formatGolden(snapshot),
    'history.jsonl': history(),
    'inputs.jsonl': inputs(),
    'reproduce.txt': howToReproduce(project, tape, step, folder),
  };
  for (const [name, content] of Object.entries(files)) await writeFileWhole(join(folder, name), content);
  return { tape: id, step, tick: await tickAt(tape, step, profile), note, folder };
}

function newFolder(wanted: string): string {
  let folder = wanted;
  for (let number = 2; existsSync(folder); number++) folder = `${wanted}-${number}`;
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** A frame that does not decode is kept as bytes. */
async function valueAt(tape: Tape, step: number, { limits, shapes }: Profile): Promise<Value> {
  const payload = await tape.snapshot(step);
  const span = Span.of(payload, limits.depthMax);
  return span ? withNames(span.value(), shapes.server) : payload;
}

/** A build that the config names is found from any folder under that. Any other needs the folder in which it was typed. */
function howToReproduce(
  { config, base, command }: Project,
  { header: { server } }: Tape,
  step: number,
  folder: string,
): string {
  const isNamed = Object.hasOwn(config.builds ?? {}, server.build) && isInside(base, resolve(folder));
  const needsFolder = server.cwd !== null && !isNamed;
  const serverArgs = serverArgsFor(server);
  const start = serverArgs === undefined || serverArgs === '--test-mode --port 0' ? [] : ['--server-args', serverArgs];
  const build = server.command === null ? 'BUILD' : server.build;
  const suggest = needsFolder ? command : (...words: string[]): string => shellLine(['sr-tape', ...words]);
  const tape = needsFolder ? resolve(folder, TAPE_NAME) : TAPE_NAME;
  const lines = [
    `# From this folder${isNamed ? ", anywhere in the game's checkout" : ''}. "identical" means that the build reaches the same moment.`,
    ...(server.command === null
      ? ['# BUILD is the server that was played. If that was not in test mode, add --server-args "--port 0".']
      : []),
    ...(needsFolder ? [shellLine(['cd', process.cwd()])] : []),
    suggest('replay', tape, '--against', build, ...start, '--until', String(step), '--name', 'reproduced'),
    suggest('show', 'reproduced', '--step', String(step)),
    '# To play on from that moment, on this build or any other, run this and start the client:',
    `# ${suggest('record', '--resume', tape, '--until', String(step), '--server', build, ...start)}`,
  ];
  return `${lines.join('\n')}\n`;
}
