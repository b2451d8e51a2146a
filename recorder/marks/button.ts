import { messageOf, SrTapeError } from '../../base/error.ts';
import type { Warn } from '../../base/reporter.ts';
import { describeMoment } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import { isCount } from '../../store/check.ts';
import type { Recording } from '../recording.ts';
import { type BugOptions, captureBug, type Marked } from './bug-folder.ts';
import { type Answer, type Routes, refusal, serveRoutes } from './endpoint.ts';

export interface MarkOptions extends BugOptions {
  markPort?: number;
}

export function describeMark({ step, tick, folder }: Marked): string {
  return `Marked ${describeMoment(step, tick)}. The bug folder is ${folder}`;
}

/** The WRONG button of one command, for keys and for `sr-tape mark` alike. Disposing of it waits for its folders. */
export class WrongButton implements AsyncDisposable {
  onMark: (recording: Recording, step: number) => void = () => undefined;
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

  /** Takes `POST /mark`, and these other routes. A failure is only a notice, so that play goes on. */
  async listen(others: Routes = {}, gamePort?: number): Promise<void> {
    const routes: Routes = { '/mark': (body) => this.#answer(body), ...others };
    try {
      this.#endpoint = await serveRoutes(this.#project.store.path, this.#options.markPort ?? 0, routes, gamePort);
    } catch (error) {
      this.#warn(`"sr-tape mark" will not work. ${messageOf(error)}`);
    }
  }

  press(note: string, step?: number): void {
    this.#capture(note, () => step).catch((error: unknown) =>
      this.#warn(`No bug folder was written. ${messageOf(error)}`),
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#endpoint?.[Symbol.dispose]();
    await Promise.allSettled(this.#captures);
  }

  async #answer({ note = '', stepsAgo = 0 }: Record<string, unknown>): Promise<Answer> {
    if (typeof (note ?? '') !== 'string' || !isCount(stepsAgo))
      return refusal(400, 'bad-note', 'Send JSON such as {"note": "the door is stuck"}.');
    const stepOf = ({ summary }: Recording): number => Math.max(0, summary.steps - 1 - stepsAgo);
    return [200, { marks: await this.#capture(String(note ?? ''), stepOf) }];
  }

  async #capture(note: string, stepOf: (recording: Recording) => number | undefined): Promise<Marked[]> {
    const captures = this.#recordings().map(async (recording) => {
      recording.requireSteps();
      const step = stepOf(recording) ?? recording.summary.steps - 1;
      const captured = captureBug(this.#project, recording, note, this.#options, step);
      this.onMark(recording, step);
      return captured;
    });
    if (captures.length === 0) throw new SrTapeError('not-recording', 'No client is connected.');
    this.#captures.push(...captures);
    const marks = await Promise.all(captures);
    for (const mark of marks) this.#warn(describeMark(mark));
    return marks;
  }
}
