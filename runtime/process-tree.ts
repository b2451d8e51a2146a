import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { codeOf } from '../base/error.ts';
import { within } from '../base/wait.ts';
import { printable } from '../base/wording.ts';
import type { Exit } from '../store/note.ts';
import { type LogListener, LogStream } from './log.ts';

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

const IS_WINDOWS = process.platform === 'win32';
const TAIL_BYTES = 8192;
const TAIL_LINES = 12;
const TERMINATE_WAIT_MS = 1000;
const DRAIN_WAIT_MS = 500;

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
  readonly drained: Promise<void>;
  readonly #child: ChildProcess;
  readonly #watchdog: ChildProcess | undefined;
  readonly #tails = { stdout: '', stderr: '' };
  readonly #logs: LogStream[] = [];
  #stopped: Promise<Exit | undefined> | undefined;

  constructor(
    { program, args, cwd, env }: Command,
    onOutput: (stream: 'stdout' | 'stderr', ...line: Parameters<LogListener>) => void,
  ) {
    const child = spawn(program, args, {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: !IS_WINDOWS,
      windowsHide: true,
      windowsVerbatimArguments: args[0] === '/d',
    });
    this.#child = child;
    this.exited = new Promise((resolve, reject) => {
      child.once('error', reject).once('exit', (code, signal) => resolve({ code, signal }));
    });
    this.drained = new Promise((resolve) => child.once('close', () => resolve()));
    for (const stream of ['stdout', 'stderr'] as const) {
      const log = new LogStream((text, step) => {
        this.#tails[stream] = (this.#tails[stream] + text.toString('latin1')).slice(-TAIL_BYTES);
        onOutput(stream, text, step);
      });
      this.#logs.push(log);
      child[stream]?.on('data', (chunk: Buffer) => log.push(chunk));
    }
    if (IS_WINDOWS || child.pid === undefined) return;
    // Its input closes when this process ends, even by kill -9.
    const script = 'read line; kill -s KILL -- "-$0"';
    this.#watchdog = spawn('/bin/sh', ['-c', script, String(child.pid)], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.#watchdog.on('error', () => undefined);
  }

  /** The last lines of stderr, or of stdout if that is all there is, made safe to print. */
  tail(): string[] {
    const text = Buffer.from(this.#tails.stderr.trim() || this.#tails.stdout.trim(), 'latin1').toString();
    const lines = stripVTControlCharacters(text).split(/\r?\n/);
    const telling = lines.filter((line) => line.trim() !== '' && !line.startsWith('LISTENING:'));
    return telling.slice(-TAIL_LINES).map((line) => printable(line.replaceAll('\t', '  ').slice(0, 300)));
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
    await within(DRAIN_WAIT_MS, this.drained);
    this.#watchdog?.kill('SIGKILL');
    this.#child.stdout?.destroy();
    this.#child.stderr?.destroy();
    for (const log of this.#logs) log.end();
    return exit;
  }

  #signal(signal: NodeJS.Signals): void {
    const { pid, exitCode } = this.#child;
    if (pid === undefined) return;
    try {
      if (!IS_WINDOWS) process.kill(-pid, signal);
      else if (exitCode === null) spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true });
    } catch (error) {
      // macOS says EPERM for a group that holds only zombies.
      if (codeOf(error) !== 'ESRCH' && codeOf(error) !== 'EPERM') throw error;
    }
  }
}
