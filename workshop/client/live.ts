import { emitKeypressEvents, type Key } from 'node:readline';
import { SrTapeError } from '../../base/error.ts';
import { REWIND_KEYS_HELP } from '../resume/rewind.ts';
import { actionForKey } from './keys.ts';
import type { PlayerControls } from './options.ts';
import { drawScreen, type ScreenState } from './screen.ts';
import type { ClientSession } from './session.ts';

const ENTER_SCREEN = '\x1b[?1049h\x1b[?25l';
const LEAVE_SCREEN = '\x1b[?25h\x1b[?1049l';
/** A held key repeats faster than steps come. Beyond this many, presses are dropped so that the player stops when it is let go. */
const QUEUED_MOVES_MAX = 4;

/** The terminal's side of `--live`. */
export class LiveView {
  /** They are printed once the screen is left. */
  readonly notices: string[] = [];
  readonly #session: ClientSession;
  readonly #state: Omit<ScreenState, 'snapshot' | 'status'>;
  /** While a note is being typed: the step on which WRONG was pressed. */
  #draft: { step: number; note: string } | undefined;
  #status = '';

  constructor(session: ClientSession, state: Omit<ScreenState, 'snapshot' | 'status'>) {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      throw new SrTapeError('no-terminal', '--live needs a terminal. In a pipe, use --interactive.');
    }
    this.#session = session;
    this.#state = state;
  }

  /** Puts a text on the last line, until the next. */
  show(text: string): void {
    this.#status = text;
  }

  tell(notice: string): void {
    this.notices.push(notice);
    this.show(notice);
  }

  /** Takes the terminal over, until the result is disposed of. */
  open(button: PlayerControls): Disposable {
    const { stdin, stdout } = process;
    const restore = (): void => void stdout.write(LEAVE_SCREEN);
    const onKey = (text: string | undefined, key: Key): void => {
      this.#press(text, key, button);
      this.draw();
    };
    if (button.rewind) this.#status ||= `Through the recorder: ${REWIND_KEYS_HELP}`;
    emitKeypressEvents(stdin);
    stdin.setRawMode(true).on('keypress', onKey);
    stdout.write(ENTER_SCREEN);
    process.once('exit', restore);
    return {
      [Symbol.dispose]: () => {
        // Save a half-typed note: the bug may be what ended the session.
        this.#submit(button);
        stdin.off('keypress', onKey).setRawMode(false).pause();
        process.off('exit', restore);
        restore();
      },
    };
  }

  draw(): void {
    const snapshot = this.#session.last?.value;
    if (snapshot === undefined) return;
    const draft = this.#draft;
    const status = draft
      ? `What is wrong at step ${draft.step}? (Enter saves, Esc cancels) ${draft.note}_`
      : this.#status;
    const { columns, rows } = process.stdout;
    const lines = drawScreen({ ...this.#state, snapshot, status }, columns || 80, rows || 24);
    process.stdout.write(`\x1b[H${lines.join('\x1b[K\r\n')}\x1b[J`);
  }

  #press(text: string | undefined, { name = text ?? '', ctrl }: Key, button: PlayerControls): void {
    const [session, draft] = [this.#session, this.#draft];
    if ((ctrl && name === 'c') || (name === 'q' && !draft)) session.stop();
    else if (draft && (name === 'return' || name === 'enter')) this.#submit(button);
    else if (draft && name === 'escape') this.#draft = undefined;
    else if (draft && name === 'backspace') draft.note = [...draft.note].slice(0, -1).join('');
    else if (draft) draft.note += text && !/\p{Cc}/u.test(text) ? text : '';
    else if (name === '!' || name === 'f12') this.#draft = session.last && { step: session.last.step, note: '' };
    else {
      const action = actionForKey(name, session.last?.value);
      const isSurplus = typeof action === 'string' && action.startsWith('Move') && session.queued >= QUEUED_MOVES_MAX;
      if (action === undefined) button.rewind?.(name);
      else if (!isSurplus) session.press(action);
    }
  }

  #submit(button: PlayerControls): void {
    if (this.#draft) button.press(this.#draft.note, this.#draft.step);
    this.#draft = undefined;
  }
}
