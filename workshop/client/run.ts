import { addAbortListener } from 'node:events';
import { appendFileSync, mkdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { parseAddress } from '../../base/address.ts';
import { SrTapeError } from '../../base/error.ts';
import { cannotWrite } from '../../base/output.ts';
import { runningBuild } from '../../builds/build.ts';
import { saveSettingsOf } from '../../builds/files/saves.ts';
import { launch } from '../../builds/launch.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { rulesOf } from '../../config/project.ts';
import { Checklist } from '../../corpus/checklist/checklist.ts';
import { compareWithGolden } from '../../corpus/golden/compare.ts';
import { type Golden, readGolden } from '../../corpus/golden/file.ts';
import { formatRemarks } from '../../corpus/golden/report.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { Batches } from '../../wire/batches.ts';
import { formatJson } from '../../wire/json-write.ts';
import { readJsonl } from '../../wire/jsonl.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';
import type { ClientContext, ClientOptions } from './options.ts';
import { EXIT_GRACE_MS, play } from './play.ts';
import { formatClientMismatch } from './report.ts';
import { ClientSession } from './session.ts';

/** False if the last snapshot differs from the golden file. */
export async function runClient(context: ClientContext, options: ClientOptions): Promise<boolean> {
  const { terminal, project } = context;
  const { profile } = project;
  const { warn } = terminal;
  // Every file is read before the connection, since the server serves only one.
  const batches = options.replay === undefined ? new Batches() : await readJsonl(options.replay, profile, warn);
  const golden = options.golden === undefined ? undefined : await readGolden(options.golden, profile);
  const checklist = await readChecklist(options, context);
  const log = openLog(options.log);
  await using resolver = new BuildResolver(project, options);
  const build =
    options.server === undefined
      ? runningBuild(parseAddress(options.connect, '--connect'))
      : await resolver.resolve(options.server);
  const isLive = !!(options.live || options.interactive);
  const server = await launch(build, { isLive, saves: saveSettingsOf(project), signal: terminal.signal, warn });
  const { ticks = Number.POSITIVE_INFINITY, stallTimeout: stallMs } = options;
  const session = new ClientSession({ address: server.address, profile, batches, ticks, stallMs });
  session.onSnapshot(({ step, payload, value }) => {
    log?.(formatSnapshotText(value, profile));
    const ticked = checklist?.observe(step, payload) ?? [];
    if (options.live) return;
    if (!options.quiet) {
      terminal.print(options.json ? `${formatJson(value)}\n` : formatSnapshotText(value, profile));
      for (const { check } of ticked) warn(`Ticked off: ${check}`);
    }
    if (!process.stdout.writable && !golden) session.stop();
  });
  addAbortListener(terminal.signal, () => session.stop());
  try {
    if (isLive) await play({ ...context, options, session, server, checklist });
    else await session.run();
  } finally {
    await server.stop(EXIT_GRACE_MS);
    if (checklist && session.last) await reportChecklist(checklist, options, context);
  }
  // An interrupted run has not reached the tick that it was asked for.
  if (options.ticks !== undefined) terminal.signal.throwIfAborted();
  return !golden || matches(golden, session, context);
}

async function readChecklist(options: ClientOptions, { project }: ClientContext): Promise<Checklist | undefined> {
  if (options.checklist !== undefined) return Checklist.read(options.checklist, project.profile);
  if (options.checklistOut === undefined) return undefined;
  throw new SrTapeError('bad-flag', '--checklist-out needs a --checklist.');
}

async function reportChecklist(
  checklist: Checklist,
  options: ClientOptions,
  { terminal }: ClientContext,
): Promise<void> {
  if (options.checklistOut !== undefined) await writeFileWhole(options.checklistOut, checklist.toMarkdown());
  // After --live, the whole list would push the bug folders off the screen.
  terminal.warn(
    options.live || options.checklistOut ? `Checklist: ${checklist.progress}` : checklist.toMarkdown().trimEnd(),
  );
  for (const note of checklist.notes) terminal.warn(note);
}

function openLog(path: string | undefined): ((text: string) => void) | undefined {
  if (path === undefined) return undefined;
  const append = (text: string): void => {
    try {
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, text);
    } catch (error) {
      throw cannotWrite(path, error);
    }
  };
  append('');
  return append;
}

function matches(
  golden: Golden,
  { last, firstLateStep }: ClientSession,
  { project, terminal }: ClientContext,
): boolean {
  if (!last) throw new SrTapeError('protocol-error', 'No snapshot came to compare with the golden file.');
  const { comparison, notes } = compareWithGolden(golden, last.payload, project.profile, rulesOf(project, {}));
  const changes = comparison.result.firstDivergence?.changes;
  if (changes && firstLateStep !== undefined) {
    const message = `The last snapshot differs from ${golden.path}, but the inputs for step ${firstLateStep} went out late. Run it again.`;
    throw new SrTapeError('late-input', message);
  }
  if (changes) terminal.warn(formatClientMismatch(basename(golden.path), changes, golden.snapshot, last.value));
  for (const line of formatRemarks(comparison.result, notes)) terminal.warn(line);
  return !changes;
}
