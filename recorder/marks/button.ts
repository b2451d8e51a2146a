import { messageOf, SrTapeError } from '../../base/error.ts';
import type { Warn } from '../../base/reporter.ts';
import { describeMoment } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import type { Recording } from '../recording.ts';
import { type BugOptions, captureBug, type Marked } from './bug-folder.ts';
import { serveMarks } from './endpoint.ts';

export interface MarkOptions extends BugOptions {
  markPort?: number;
}

export function describeMark({ step, tick, folder }: Marked): string {
  return `Marked ${describeMoment(step, tick)}. The bug folder is ${folder}`;
}

/** The WRONG button of one command, for keys and for `sr-tape mark` alike. Disposing of it waits for its folders. */
export class WrongButton implements AsyncDisposable {
  readonly #project: Project;
  readonly #options: MarkOptions;
  readonly #recordings: () => Recording[];
  readonly #warn: Warn;
  readonly #captures: Promise<unknown>[] = [];
  #endpoint: Disposable | undefined;

  constructor(project: Project, options: MarkOptions, recordings: () => Recording[], warn: Warn) {
    this.#project = project;
    this.#options = options;
    this.#recordings = recordings;
    this.#warn = warn;
  }

  /** A failure is only a notice, so that play goes on. */
  async listen(): Promise<void> {
    try {
      this.#endpoint = await serveMarks(this.#project.store.path, this.#options.markPort ?? 0, (note) =>
        this.#capture(note),
      );
    } catch (error) {
      this.#warn(`"sr-tape mark" will not work. ${messageOf(error)}`);
    }
  }

  press(note: string, step?: number): void {
    this.#capture(note, step).catch((error: unknown) => this.#warn(`No bug folder was written. ${messageOf(error)}`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#endpoint?.[Symbol.dispose]();
    await Promise.allSettled(this.#captures);
  }

  async #capture(note: string, step?: number): Promise<Marked[]> {
    const captures = this.#recordings().map((recording) =>
      captureBug(this.#project, recording, note, this.#options, step),
    );
    if (captures.length === 0) throw new SrTapeError('not-recording', 'No client is connected.');
    this.#captures.push(...captures);
    const marks = await Promise.all(captures);
    for (const mark of marks) this.#warn(describeMark(mark));
    return marks;
  }
}
