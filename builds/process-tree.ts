import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { codeOf } from '../base/error.ts';
import { logBytesMasker } from '../base/secrets.ts';
import { within } from '../base/wait.ts';
import type { Exit } from '../store/note.ts';
import { type LogListener, LogStream } from './log.ts';
import { OutputTail } from './output-tail.ts';
import { SupervisorControl } from './supervisor/control.ts';

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

const IS_WINDOWS = process.platform === 'win32';
const TERMINATE_WAIT_MS = 1000;
const DRAIN_WAIT_MS = 500;

/**
 * For a tree with no supervisor. Its input closes when this process ends, even by kill -9. It then kills the process
 * group $0. `timeout` and `setsid` leave that group, so on Linux it also kills the session, and whatever has the
 * variable $1 in its environment.
 */
const WATCHDOG = `
read line
kill -s KILL -- "-$0"
for turn in 1 2 3 4 5; do
  found=$(grep -lsa -e "$1=" -e "^[0-9]* (.*) [^Z] [0-9]* [0-9]* $0 " /proc/[0-9]*/environ /proc/[0-9]*/stat)
  [ -n "$found" ] || break
  for file in $found; do file=\${file#/proc/}; kill -s KILL "\${file%/*}"; done
done`;

/** A command line for the shell, with `args` added as they are. */
export function shellCommand(line: string, args: string[]): Pick<Command, 'program' | 'args'> {
  if (!IS_WINDOWS) return { program: '/bin/sh', args: ['-c', args.length > 0 ? `${line} "$@"` : line, 'sh', ...args] };
  const quoted = args.map((arg) => (/[\s&|<>^]/.test(arg) ? `"${arg}"` : arg));
  return { program: process.env.ComSpec ?? 'cmd.exe', args: ['/d', '/s', '/c', `"${[line, ...quoted].join(' ')}"`] };
}

/** A process and all that it starts. They end when we do, however we end. */
export class ProcessTree {
  /** How the first process ended. It rejects if it could not be started. */
  readonly exited: Promise<Exit>;
  /** Resolves when nothing in the tree can print any more. */
  readonly drained: Promise<unknown>;
  readonly #child: ChildProcess;
  readonly #control: SupervisorControl | undefined;
  readonly #watchdog: ChildProcess | undefined;
  readonly #tails = { stdout: new OutputTail(), stderr: new OutputTail() };
  /** Resolves when the watchdog or the supervisor has killed what was left. */
  readonly #cleanedUp: Promise<unknown> = Promise.resolve();
  readonly #logs: LogStream[] = [];
  #stopped: Promise<Exit | undefined> | undefined;

  /** Secrets are masked in its output. With the words of a `supervisor`, that starts it and follows what it starts. */
  constructor(
    { program, args, cwd, env }: Command,
    onOutput: (stream: 'stdout' | 'stderr', ...line: Parameters<LogListener>) => void,
    supervisor: string[] = [],
  ) {
    const mark = `SR_TAPE_TREE_${randomBytes(8).toString('hex')}`;
    const [first = program, ...rest] = [...supervisor, program, ...args];
    const child = spawn(first, rest, {
      cwd,
      env: { ...env, [mark]: '1' },
      stdio: supervisor.length > 0 ? ['ignore', 'pipe', 'pipe', 'pipe'] : ['ignore', 'pipe', 'pipe'],
      detached: !IS_WINDOWS,
      windowsHide: true,
      windowsVerbatimArguments: args[0] === '/d',
    });
    this.#child = child;
    this.#control = supervisor.length > 0 ? new SupervisorControl(child) : undefined;
    this.exited =
      this.#control?.exited ??
      new Promise((resolve, reject) => {
        child.once('error', reject).once('exit', (code, signal) => resolve({ code, signal }));
      });
    this.drained = Promise.all(
      [child.stdout, child.stderr].map((stream) => new Promise((resolve) => stream?.once('close', resolve))),
    );
    for (const stream of ['stdout', 'stderr'] as const) {
      const mask = logBytesMasker();
      const log = new LogStream((bytes, step) => {
        const text = mask(bytes);
        this.#tails[stream].add(text);
        onOutput(stream, text, step);
      });
      this.#logs.push(log);
      child[stream]?.on('data', (chunk: Buffer) => log.push(chunk));
    }
    if (IS_WINDOWS || child.pid === undefined) return;
    this.#watchdog = this.#control
      ? undefined
      : spawn('/bin/sh', ['-c', WATCHDOG, String(child.pid), mark], {
          stdio: ['pipe', 'ignore', 'ignore'],
          env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
          detached: true,
        });
    this.#cleanedUp = once(this.#watchdog ?? child, 'exit').catch(() => undefined);
  }

  /** Resolves to true once all its processes have ended. Without a supervisor, only the first is known. */
  get emptied(): Promise<unknown> {
    return this.#control?.emptied ?? this.exited.then(() => true);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** The last lines of stderr, or of stdout if that is all there is. */
  tail(): string[] {
    const errors = this.#tails.stderr.lines();
    return errors.length > 0 ? errors : this.#tails.stdout.lines();
  }

  /** Gives how it ended, if it did so by itself within `graceMs`. Either way, nothing of it is left. */
  stop(graceMs: number): Promise<Exit | undefined> {
    this.#stopped ??= this.#stop(graceMs);
    return this.#stopped;
  }

  async #stop(graceMs: number): Promise<Exit | undefined> {
    const exited = this.exited.catch(() => undefined);
    const exit = await within(graceMs, exited);
    if (!exit) {
      this.#signal('SIGTERM');
      await within(TERMINATE_WAIT_MS, exited);
    }
    this.#signal('SIGKILL');
    this.#watchdog?.stdin?.destroy();
    this.#control?.close();
    await within(TERMINATE_WAIT_MS, this.#cleanedUp);
    await within(DRAIN_WAIT_MS, this.drained);
    this.#child.stdout?.destroy();
    this.#child.stderr?.destroy();
    for (const log of this.#logs) log.end();
    return exit;
  }

  #signal(signal: NodeJS.Signals): void {
    const { pid } = this.#control ?? this.#child;
    if (pid === undefined) return;
    try {
      if (!IS_WINDOWS) process.kill(-pid, signal);
      else if (this.#child.exitCode === null) {
        const { status } = spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true });
        // Wine's has no /t.
        if (status !== 0) this.#child.kill();
      }
    } catch (error) {
      // macOS says EPERM for a group that holds only zombies.
      if (codeOf(error) !== 'ESRCH' && codeOf(error) !== 'EPERM') throw error;
    }
  }
}
