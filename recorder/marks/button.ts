import { spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';
import { messageOf, SrTapeError } from '../../base/error.ts';
import type { Warn } from '../../base/text-file.ts';
import { describeMoment } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import type { Recording } from '../recording.ts';
import { type BugOptions, captureBug, type Marked } from './bug-folder.ts';
import { serveMarks } from './endpoint.ts';

export interface MarkFlags extends BugOptions {
  markPort?: number;
}

export function describeMark({ step, tick, folder }: Marked): string {
  return `Marked ${describeMoment(step, tick)}. The bug folder is ${folder}`;
}

/** The WRONG button of one command, for keys and for `sr-tape mark` alike. Disposing of it waits for its folders. */
export class WrongButton implements AsyncDisposable {
  readonly #project: Project;
  readonly #flags: MarkFlags;
  readonly #recordings: () => Recording[];
  readonly #tell: Warn;
  readonly #captures: Promise<unknown>[] = [];
  #endpoint: Disposable | undefined;

  constructor(project: Project, flags: MarkFlags, recordings: () => Recording[], tell: Warn) {
    this.#project = project;
    this.#flags = flags;
    this.#recordings = recordings;
    this.#tell = tell;
  }

  /** Play is worth more than the button, so a failure here is only a notice. */
  async listen(): Promise<void> {
    try {
      this.#endpoint = await serveMarks(this.#project.store.path, this.#flags.markPort ?? 0, (note) =>
        this.#capture(note),
      );
    } catch (error) {
      this.#tell(`"sr-tape mark" will not work. ${messageOf(error).replace('--listen', '--mark-port')}`);
    }
  }

  press(note: string, step?: number): void {
    this.#capture(note, step).catch((error: unknown) => this.#tell(`No bug folder was written. ${messageOf(error)}`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#endpoint?.[Symbol.dispose]();
    await Promise.allSettled(this.#captures);
  }

  async #capture(note: string, step?: number): Promise<Marked[]> {
    const captures = this.#recordings().map((recording) =>
      captureBug(this.#project, recording, note, this.#flags, step),
    );
    if (captures.length === 0) throw new SrTapeError('not-recording', 'No client is connected.');
    this.#captures.push(...captures);
    const marks = await Promise.all(captures);
    for (const mark of marks) this.#tell(describeMark(mark));
    return marks;
  }
}

/** Calls back with each line of stdin, until it is disposed of. */
export function followLines(onLine: (line: string) => void, onEnd: () => void = () => undefined): Disposable {
  // A background job that reads its terminal is stopped, and the game would freeze with it.
  const isReadable = (): boolean => !process.stdin.isTTY || process.platform === 'win32' || isInForeground();
  if (!isReadable()) return { [Symbol.dispose]: () => undefined };
  const lines = createInterface({ input: process.stdin, terminal: false }).on('line', onLine).on('close', onEnd);
  const onContinue = (): void => void (isReadable() ? lines.resume() : lines.pause());
  lines.on('error', () => undefined);
  process.on('SIGCONT', onContinue);
  return {
    [Symbol.dispose]: () => {
      process.off('SIGCONT', onContinue);
      lines.off('close', onEnd).close();
      process.stdin.destroy();
    },
  };
}

function isInForeground(): boolean {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', String(process.pid)], { encoding: 'utf8' });
  return stdout?.includes('+') ?? false;
}
