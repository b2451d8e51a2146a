import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_MS = 100;

/**
 * For a command that streams for a long time. Where memory is plentiful, V8 lets its heap grow to four times what is in
 * use, and some 100 MB of spent socket buffers pile up beside it. This is not for the library, whose process is not ours.
 */
export function keepMemoryLow(): void {
  setFlagsFromString('--heap-growing-percent=30');
  setFlagsFromString('--expose-gc');
  const collect: (options: { type: 'minor' }) => void = runInNewContext('gc');
  setInterval(() => collect({ type: 'minor' }), COLLECT_EVERY_MS).unref();
}
