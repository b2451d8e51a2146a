/** The variable that tells a server where to find the step channel, as `host:port`. */
export const STEP_CHANNEL_VARIABLE = 'SR_TAPE_STEP';

/** One line on the step channel. docs/stepping.md says when each is sent. */
export type StepMessage =
  | { type: 'hello'; port: number }
  | { type: 'hold'; bytes: number }
  | { type: 'quit'; reason: string }
  | { type: 'ok' }
  | { type: 'go'; bytes: number }
  | { type: 'off' };

export function formatStepMessage(message: StepMessage): string {
  return `${Object.values(message).join(' ')}\n`;
}

const LINE_LENGTH_MAX = 512;

/** Turns the channel's text into messages. A line that it does not know reads as `quit`. */
export class StepMessageReader {
  #rest = '';

  push(text: string): StepMessage[] {
    const lines = (this.#rest + text).split('\n');
    this.#rest = lines.pop() ?? '';
    if (this.#rest.length > LINE_LENGTH_MAX) {
      lines.push('');
      this.#rest = '';
    }
    return lines.map((line) => parseLine(line.trim()));
  }
}

function parseLine(line: string): StepMessage {
  if (line === 'ok' || line === 'off') return { type: line };
  if (line.startsWith('quit ')) return { type: 'quit', reason: line.slice('quit '.length) };
  const [, type, number] = /^(hello|hold|go) (\d{1,15})$/.exec(line) ?? [];
  if (type === 'hello') return { type, port: Number(number) };
  if (type === 'hold' || type === 'go') return { type, bytes: Number(number) };
  return { type: 'quit', reason: 'it sent a line that the step channel does not know' };
}

/** The Gauntlet does without the shim, and takes a run's entropy from this variable. */
export const ENTROPY_VARIABLE = 'SR_TAPE_ENTROPY';
