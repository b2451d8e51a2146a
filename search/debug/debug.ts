// Runs a script to the start of one step, and hands the server to a debugger there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, SrTapeError } from '../../base/error.ts';
import { isRunning } from '../../base/scratch.ts';
import { splitWords } from '../../base/shell.ts';
import { describeMoment } from '../../base/wording.ts';
import { requireRestartable } from '../../builds/build.ts';
import { prepareLibrary } from '../../builds/compile.ts';
import { newEntropy } from '../../builds/entropy.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import type { Ending } from '../../replayer/driver.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource, type ReplaySource } from '../../replayer/source.ts';
import { stepOfTick, tickAt } from '../../store/steps.ts';
import type { Integer } from '../../wire/value.ts';

export interface DebugOptions extends ReplayOptions {
  step?: number;
  tick?: Integer;
  /** A command line. By default, the first of `DEBUGGERS` that is installed. */
  debugger?: string;
  /** Starts no debugger, and waits for one to attach. */
  wait?: boolean;
}

export interface DebugTerminal {
  /** The server stands at the step, with this process id. */
  onStop(stop: { pid: number; step: number; tick: Integer | null; entropy: string }): void;
  /** What the server prints from the step on. */
  onLog(text: Buffer): void;
  /** Ctrl-C belongs to the debugger until the result is disposed of. */
  lend(): Disposable;
}

const DEBUGGERS = ['rust-gdb', 'gdb', 'rust-lldb', 'lldb'];

/** A wrapper such as rust-gdb can be there without its debugger. */
async function findDebugger(given: string | undefined): Promise<string[]> {
  for (const line of given === undefined ? DEBUGGERS : [given]) {
    const [program = '', ...words] = splitWords(line);
    const [code] = await once(spawn(program, ['--version'], { stdio: 'ignore' }), 'exit').catch(() => []);
    if (code === 0 || (given !== undefined && code !== undefined)) return [program, ...words];
  }
  const lack = given === undefined ? 'Install gdb or lldb' : `There is no debugger "${given}". Name another`;
  throw new SrTapeError('no-debugger', `${lack}, or attach an IDE with --wait.`);
}

/** The step that was asked for, or else the first that goes wrong. */
async function chooseStep(
  runner: Runner,
  { script, tape }: ReplaySource,
  options: DebugOptions,
  entropy: string,
): Promise<{ step: number; tick: Integer | null }> {
  const { profile } = runner.criteria;
  const needsRun = options.step === undefined && (options.tick === undefined || !tape);
  const run = needsRun
    ? await runner.run({
        script,
        purpose: 'Finding the step',
        reference: options.tick === undefined ? tape : undefined,
        stepsAfterDivergence: 0,
        entropy,
      })
    : undefined;
  const known = tape ?? run?.tape;
  const ofTick = options.tick !== undefined && known ? await stepOfTick(known, options.tick, profile) : undefined;
  const step = options.step ?? ofTick ?? run?.divergedAt ?? run?.fault?.step ?? 0;
  const last = script.steps - (script.expectsExtraSnapshot ? 0 : 1);
  if (step > last)
    throw new SrTapeError('no-such-step', `There is no step ${step}: ${script.source.label} has steps 0 to ${last}.`);
  return { step, tick: known && step < known.steps ? await tickAt(known, step, profile) : null };
}

export async function debugTape(
  project: Project,
  reference: string,
  options: DebugOptions,
  args: string[],
  terminal: DebugTerminal,
): Promise<void> {
  const shim = await prepareLibrary('shim');
  if ('missing' in shim) throw cannotStop(shim.missing);
  const [program = '', ...words] = options.wait ? [] : await findDebugger(options.debugger);
  await using source = await openSource(project, reference, options.saves);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(options.against);
  requireRestartable(build, 'sr-tape must start a server in order to stop it');
  if (build.kind === 'process' && build.speaksStepChannel) throw cannotStop('the Gauntlet runs on Node');
  const ended = new AbortController();
  const signal = AbortSignal.any([ended.signal, ...(project.reporter.signal ? [project.reporter.signal] : [])]);
  let session: Promise<unknown> | undefined;
  const progress = (text: string): void => void (session || project.reporter.progress(text));
  const stepped = { ...options, pace: 'step', stallTimeout: Number.POSITIVE_INFINITY } as const;
  await using runner = new Runner(
    build,
    { ...project, reporter: { ...project.reporter, progress, signal } },
    stepped,
    source.tape,
  );
  const entropy = options.entropy ?? newEntropy();
  const { step, tick } = await chooseStep(runner, source, options, entropy);
  const attach = async (pid: number): Promise<void> => {
    using _lent = terminal.lend();
    const child = spawn(program, [...words, '-p', String(pid), ...args], {
      stdio: 'inherit',
      signal: project.reporter.signal,
    });
    await once(child, 'exit').finally(() => ended.abort());
  };
  let server = 0;
  const onStop = (pid: number): void => {
    server = pid;
    terminal.onStop({ pid, step, tick, entropy });
    session = options.wait ? Promise.resolve() : attach(pid);
    session.catch(() => undefined);
  };
  const onLog = (text: Buffer, at: number | undefined): void =>
    void (session && (at ?? step) >= step && terminal.onLog(text));
  // The last snapshot is sent in the middle of an update, in which the user may still be stepping.
  const beforeStop = async (ending: Ending | undefined): Promise<void> => {
    if (session && ending) await (options.wait ? untilGone(server, signal) : session.catch(() => undefined));
  };
  try {
    const run = await runner.run({
      script: source.script,
      purpose: `Running to ${describeMoment(step, tick)}`,
      entropy,
      debugging: { step, onStop },
      onLog,
      beforeStop,
    });
    if (!session && run.fault)
      throw new SrTapeError(
        'no-such-step',
        `The server ends on step ${run.fault.step}, before step ${step}. Try --step ${run.fault.step}.`,
      );
    if (!session) throw cannotStop('it does not run under the shim');
  } catch (error) {
    if (!ended.signal.aborted || project.reporter.signal?.aborted)
      throw codeOf(error) === 'cannot-step' ? cannotStop('it does not run under the shim') : error;
  }
  await session;
}

async function untilGone(pid: number, signal: AbortSignal): Promise<void> {
  while (isRunning(pid) && !signal.aborted) await sleep(100);
}

function cannotStop(reason: string): SrTapeError {
  return new SrTapeError(
    'cannot-debug',
    `Cannot stop the server at a step: ${reason}. Start it in a debugger yourself, and replay against its host:port with a long --stall-timeout.`,
  );
}
