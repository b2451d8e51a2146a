import { hash, randomBytes, randomInt } from 'node:crypto';

/** It starts with 0 if, and only if, folders are to be listed in the tape's order. */
export function newEntropy(keepsOrder = false): string {
  return (keepsOrder ? 0 : randomInt(1, 16)).toString(16) + randomBytes(8).toString('hex').slice(1);
}

/** What a run's folders are shuffled by. Nothing if they keep the order that they had under the `recorded` entropy. */
export function orderSeedOf(entropy: string, recorded: string | undefined): string | undefined {
  return entropy === recorded || entropy.startsWith('0') ? undefined : seedOf(`${entropy} order`);
}

/** Any text can be a run's entropy. This gives the 64 bits that it stands for, in hex. */
export function seedOf(entropy: string): string {
  return hash('sha256', entropy).slice(0, 16);
}
