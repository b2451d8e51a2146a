import { createHash, randomBytes } from 'node:crypto';

export function newEntropy(): string {
  return randomBytes(8).toString('hex');
}

/** Any text can be a run's entropy. This gives the 64 bits that it stands for, in hex. */
export function seedOf(entropy: string): string {
  return createHash('sha256').update(entropy).digest('hex').slice(0, 16);
}
