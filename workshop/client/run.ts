import { appendFileSync, mkdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { buildResolver, type StartOptions } from '../../api/builds.ts';
import { parseAddress } from '../../base/address.ts';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { writeFileWhole } from '../../base/output.ts';
import { readTextFile } from '../../base/text-file.ts';
import type { CommonFlags, Context } from '../../cli/action.ts';
import { EXIT } from '../../cli/exit.ts';
import { rulesOf } from '../../config/project.ts';
import { compareWithGolden } from '../../corpus/golden/compare.ts';
import { type Golden, readGolden } from '../../corpus/golden/file.ts';
import { formatClientMismatch, formatHidden } from '../../corpus/golden/report.ts';
import type { MarkFlags } from '../../recorder/marks/button.ts';
import { runningBuild } from '../../runtime/build.ts';
import { launch } from '../../runtime/launch.ts';
import { formatJson } from '../../wire/json-write.ts';
import { parseJsonl } from '../../wire/jsonl.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';
import type { Checklist } from '../checklist/checklist.ts';
import { ClientSession, type Snapshot } from './session.ts';

export interface ClientFlags extends CommonFlags, MarkFlags, StartOptions {
  connect: string;
  server?: string;
  replay?: string;
  quiet?: boolean;
  golden?: string;
  ticks?: number;
  interactive?: boolean;
  live?: boolean;
  log?: string;
  checklist?: string;
  checklistOut?: string;
  stats: string;
  stallTimeout?: number;
}

const STALL_MS = 5000;
const EXIT_GRACE_MS = 1000;

export async function runClient(context: Context, flags: ClientFlags): Promise<number> {
  const {
    project: { profile },
    terminal,
  } = context;
  const { warn } = terminal;
  // Every file is read before the connection, since the server serves only one.
  const batches =
    flags.replay === undefined ? [] : parseJsonl(await readTextFile(flags.replay, warn), flags.replay, profile, warn);
  const golden = flags.golden === undefined ? undefined : await readGolden(flags.golden, profile, warn);
  const checklist = await readChecklist(flags, context);
  const log = openLog(flags.log);
  await using resolver = buildResolver(context.project, flags);
  const build =
    flags.server === undefined
      ? runningBuild(parseAddress(flags.connect, '--connect'))
      : await resolver.resolve(flags.server);
  const server = await launch(build, {}, terminal.signal);
  const listeners = [
    ({ step, payload, value }: Snapshot): void => {
      log?.(formatSnapshotText(value, profile));
      const ticked = checklist?.observe(step, payload) ?? [];
      if (flags.live) return;
      if (!flags.quiet) terminal.print(flags.json ? `${formatJson(value)}\n` : formatSnapshotText(value, profile));
      for (const { check } of flags.quiet ? [] : ticked) warn(`Ticked off: ${check}`);
      if (!process.stdout.writable && !golden) session.stop();
    },
  ];
  const onSnapshot = (snapshot: Snapshot): void => {
    for (const listener of listeners) listener(snapshot);
  };
  const [ticks, stallMs] = [flags.ticks ?? Number.POSITIVE_INFINITY, flags.stallTimeout ?? STALL_MS];
  const session = new ClientSession({ address: server.address, profile, batches, ticks, stallMs, onSnapshot });
  terminal.signal.addEventListener('abort', () => session.stop());
  try {
    if (flags.live || flags.interactive)
      await (await import('./play.ts')).play({ ...context, flags, session, server, checklist, listeners });
    else await session.run();
  } finally {
    await server.stop(EXIT_GRACE_MS);
    if (checklist && session.last) await reportChecklist(checklist, flags, context);
  }
  // An interrupted run has not reached the tick that it was asked for.
  if (flags.ticks !== undefined) terminal.signal.throwIfAborted();
  return golden ? compare(golden, session, context) : EXIT.holds;
}

async function readChecklist(flags: ClientFlags, { project, terminal }: Context): Promise<Checklist | undefined> {
  if (flags.checklist !== undefined) {
    return (await import('../checklist/checklist.ts')).Checklist.read(flags.checklist, project.profile, terminal.warn);
  }
  if (flags.checklistOut === undefined) return undefined;
  throw new SrTapeError('bad-flag', '--checklist-out needs a --checklist.');
}

async function reportChecklist(checklist: Checklist, flags: ClientFlags, { terminal }: Context): Promise<void> {
  if (flags.checklistOut !== undefined) await writeFileWhole(flags.checklistOut, checklist.toMarkdown());
  // After --live, the whole list would push the bug folders off the screen.
  terminal.warn(
    flags.live || flags.checklistOut ? `Checklist: ${checklist.progress}` : checklist.toMarkdown().trimEnd(),
  );
}

function openLog(path: string | undefined): ((text: string) => void) | undefined {
  if (path === undefined) return undefined;
  const append = (text: string): void => {
    try {
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, text);
    } catch (error) {
      throw new SrTapeError('unwritable', `Cannot write ${path}: ${messageOf(error)}.`);
    }
  };
  append('');
  return append;
}

function compare(golden: Golden, { last, firstLateStep }: ClientSession, { project, terminal }: Context): number {
  if (!last) throw new SrTapeError('protocol-error', 'No snapshot came to compare with the golden file.');
  const { comparison, notes } = compareWithGolden(golden, last.payload, project.profile, rulesOf(project, {}));
  const changes = comparison.result.firstDivergence?.changes;
  if (changes && firstLateStep !== undefined) {
    const message = `The last snapshot differs from ${golden.path}, but the inputs for step ${firstLateStep} went out late. Run it again.`;
    throw new SrTapeError('late-input', message);
  }
  if (changes) terminal.warn(formatClientMismatch(basename(golden.path), changes, golden.snapshot, last.value));
  for (const line of [...formatHidden(comparison.result), ...notes.map((note) => `  Note: ${note}`)])
    terminal.warn(line);
  return changes ? EXIT.differs : EXIT.holds;
}
