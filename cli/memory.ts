import { setFlagsFromString } from 'node:v8';

/** Where memory is plentiful, V8 lets its heap grow to four times what is in use. This is not for the library, whose process is not ours. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
