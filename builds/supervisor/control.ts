import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { getSystemErrorName } from 'node:util';
import { SrTapeError } from '../../base/error.ts';
import type { Exit } from '../../store/note.ts';

/** The code of the error for a system on which the supervisor cannot work. Its message says why. */
export const CANNOT_SUPERVISE = 'cannot-supervise';

/** Follows the lines in which the supervisor tells of the server's start and end. */
export class SupervisorControl {
  /** The server's, which leads its own process group. */
  pid: number | undefined;
  readonly exited: Promise<Exit>;
  /** Resolves once all that the server started has ended too. */
  readonly emptied: Promise<unknown>;
  readonly #socket: Duplex;

  constructor(supervisor: ChildProcess) {
    this.#socket = supervisor.stdio[3] as Duplex;
    const lines = createInterface({ input: this.#socket }).on('error', () => undefined);
    this.emptied = new Promise((resolve) =>
      lines.on('close', () => resolve(true)).on('line', (line) => line === 'empty' && resolve(true)),
    );
    this.exited = new Promise((resolve, reject) => {
      const refuse = (reason: string): void => reject(new SrTapeError(CANNOT_SUPERVISE, reason));
      lines.on('line', (line) => {
        const [type, ...words] = line.split(' ');
        const number = Number(words[0]);
        if (type === 'started') this.pid = number;
        else if (type === 'unable') refuse(words.join(' '));
        else if (type === 'error') reject(new SrTapeError(getSystemErrorName(-number), getSystemErrorName(-number)));
        else if (type === 'exit') resolve({ code: number, signal: null });
        else if (type === 'signal') resolve({ code: null, signal: signalNamed(number) });
      });
      // The server is killed when the supervisor dies.
      lines.on('close', () => (this.pid ? resolve({ code: null, signal: 'SIGKILL' }) : refuse('it does not run here')));
      supervisor.once('error', () => refuse('it does not run here'));
    });
  }

  /** The supervisor then ends all that it started, and exits. */
  close(): void {
    this.#socket.destroy();
  }
}

function signalNamed(number: number): string {
  return Object.entries(constants.signals).find(([, known]) => known === number)?.[0] ?? `signal ${number}`;
}
