import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';

export const CLI = join(PACKAGE_ROOT, 'dist', 'cli', 'main.js');

export const TEST_CLIENT = join(PACKAGE_ROOT, 'dist', 'cli', 'test-client.js');

export const GAUNTLET_MAIN = join(PACKAGE_ROOT, 'dist', 'gauntlet', 'main.js');
/** The Gauntlet as a server like any other. */
export const GAUNTLET_COMMAND = `"${process.execPath}" "${GAUNTLET_MAIN}"`;

/** Through these, a server tells a test what it did. */
const WATCHED_FILES = ['pids', 'starts', 'sent'];
const COMPILED_SHIMS = join(PACKAGE_ROOT, 'node_modules', '.cache', 'shims');
/** So that Bevy is compiled once for all the traced builds that read a world. */
const TRACED_WORLDS = join(PACKAGE_ROOT, 'node_modules', '.cache', 'worlds');

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A real process, and what it has printed so far. */
export class Running {
  readonly child: ChildProcess;
  readonly finished: Promise<Finished>;
  readonly output = { stdout: '', stderr: '' };
  readonly #changes = new EventEmitter();
  #isOver = false;

  constructor(child: ChildProcess) {
    this.child = child;
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream]?.setEncoding('utf8').on('data', (text: string) => {
        this.output[stream] += text;
        this.#changes.emit('change');
      });
    }
    this.finished = once(child, 'close').then(([code]) => {
      this.#isOver = true;
      this.#changes.emit('change');
      return { code, ...this.output };
    });
  }

  async waitFor(pattern: RegExp): Promise<RegExpExecArray> {
    for (;;) {
      const match = pattern.exec(this.output.stdout) ?? pattern.exec(this.output.stderr);
      if (match) return match;
      if (this.#isOver)
        throw new Error(`It ended without printing ${pattern}:\n${this.output.stdout}${this.output.stderr}`);
      await once(this.#changes, 'change');
    }
  }

  async port(): Promise<number> {
    return Number((await this.waitFor(/LISTENING:(\d+)\n/))[1]);
  }

  stop(signal: NodeJS.Signals = 'SIGINT'): Promise<Finished> {
    this.child.kill(signal);
    return this.finished;
  }
}

/** An empty folder in which to use the real command, with its own temporary folder and cache. */
export class Sandbox implements AsyncDisposable {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'sr-tape-test-')));
  readonly dir = join(this.root, 'work');
  /** A link to a folder that all tests share, so that the shim is compiled once. */
  readonly shimCache = join(this.root, 'cache', 'sr-tape', 'shim');
  readonly env: Record<string, string | undefined>;
  readonly #started: Running[] = [];

  constructor() {
    // Extra certificates can triple the time that Node takes to start, and no test needs them.
    const isLeftOut = /^(SR_|CI$|GIT_|NODE_EXTRA_CA_CERTS)|_proxy$/i;
    const inherited = Object.entries(process.env).filter(([name]) => !isLeftOut.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      TMPDIR: join(this.root, 'tmp'),
      XDG_CACHE_HOME: join(this.root, 'cache'),
      // How many extra runs fit depends on the machine's speed. Their own tests turn them on.
      SR_TAPE_EXTRA_SECONDS: '0',
      SR_TAPE_REAL_WRITES: WATCHED_FILES.join(delimiter),
    };
    for (const folder of ['work', 'tmp', 'cache/sr-tape']) mkdirSync(join(this.root, folder), { recursive: true });
    mkdirSync(COMPILED_SHIMS, { recursive: true });
    symlinkSync(COMPILED_SHIMS, this.shimCache, 'junction');
    mkdirSync(TRACED_WORLDS, { recursive: true });
    symlinkSync(TRACED_WORLDS, join(this.shimCache, '..', 'world'), 'junction');
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  write(name: string, content: string | Uint8Array, mode?: number): string {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  read(name: string): string {
    return readFileSync(this.path(name), 'utf8');
  }

  spawn(program: string, ...args: string[]): Running {
    const running = new Running(spawn(program, args, { cwd: this.dir, env: this.env }));
    this.#started.push(running);
    return running;
  }

  start(...args: string[]): Running {
    return this.spawn(process.execPath, CLI, ...args);
  }

  run(...args: string[]): Promise<Finished> {
    return this.start(...args).finished;
  }

  /** The command's JSON result, with its exit code as `exit`. */
  async json(...args: string[]) {
    const { code, stdout, stderr } = await this.run(...args, '--json');
    if (stdout === '') throw new Error(`sr-tape ${args.join(' ')} printed no result:\n${stderr}`);
    const result = JSON.parse(stdout);
    return Array.isArray(result) ? result : { ...result, exit: code };
  }

  /** Records one connection, which `play` makes, and gives what the recorder says of the tape. */
  async record(flags: string[], play: (port: number) => Promise<unknown>) {
    const recorder = this.start('record', '--listen', '0', '--once', '--json', ...flags);
    await play(await recorder.port());
    const { stdout, stderr, code } = await recorder.finished;
    // How many lines of progress there are depends on the machine's speed.
    const warnings = stderr.replace(/^Recording \w+: .*\n/gm, '');
    return { ...JSON.parse(stdout.split('\n')[1] || '{}'), stderr: warnings, exit: code };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#started.map((running) => running.stop('SIGKILL')));
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
