import { hash, randomBytes, randomInt } from 'node:crypto';

const FREE = 'free-';
const LATE = /\+(\d{1,9})\.(\d{1,9})\.(\d{1,9})$/;

/** How a run's threads take turns. The same list is in shim.h. */
export const SCHEDULES = ['free', 'calm', 'sparing', 'stirred'] as const;

export interface Schedule {
  kind: (typeof SCHEDULES)[number];
  seed: string;
  late?: LateThread;
}

/** The thread that goes on from this choice of the scheduler's is held back for so long on the clock. */
export interface LateThread {
  step: number;
  choice: number;
  lengthUs: number;
}

/** Each thread runs until it waits, so their order does not hang on which code they run. */
export const CALM: Schedule = { kind: 'calm', seed: '1' };

/** It starts with 0 if, and only if, folders are to be listed in the tape's order. Such a run is also stirred less. */
export function newEntropy(keepsOrder = false): string {
  return (keepsOrder ? 0 : randomInt(1, 16)).toString(16) + randomBytes(8).toString('hex').slice(1);
}

/** For a run whose threads and addresses are left to the system. */
export const freeEntropy = (): string => FREE + newEntropy();

export const withoutLateThread = (entropy: string): string => entropy.replace(LATE, '');

export function withLateThread(entropy: string, { step, choice, lengthUs }: LateThread): string {
  return `${withoutLateThread(entropy)}+${step}.${choice}.${lengthUs}`;
}

export function scheduleOf(entropy: string): Schedule {
  const [step = 0, choice = 0, lengthUs = 0] = LATE.exec(entropy)?.slice(1).map(Number) ?? [];
  const kind = entropy.startsWith(FREE) ? 'free' : entropy.startsWith('0') ? 'sparing' : 'stirred';
  return { kind, seed: seedOf(entropy), late: choice > 0 ? { step, choice, lengthUs } : undefined };
}

/** What a run's folders are shuffled by. Nothing if they keep the order that they had under the `recorded` entropy. */
export function orderSeedOf(entropy: string, recorded: string | undefined): string | undefined {
  const keepsOrder = entropy.startsWith('0') || (recorded !== undefined && seedOf(entropy) === seedOf(recorded));
  return keepsOrder ? undefined : seedOf(`${withoutLateThread(entropy)} order`);
}

/** Where a run's monotonic clock starts, in µs. Some libraries take their seed from it. */
export function clockOriginOf(entropy: string): number {
  return 100_000_000 + (Number.parseInt(seedOf(entropy).slice(0, 8), 16) % 1_000_000_000);
}

/** Any text can be a run's entropy. This gives the 64 bits that it stands for, in hex. */
export function seedOf(entropy: string): string {
  return hash('sha256', withoutLateThread(entropy)).slice(0, 16);
}
