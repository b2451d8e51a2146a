// What a run's spec and its entropy mean for the start of its server.
import { clockOriginOf, orderSeedOf, seedOf } from '../builds/entropy.ts';
import type { FileSettings } from '../builds/files/run-files.ts';
import type { ShimSettings } from '../builds/shim/channel.ts';
import { type ClockStart, DEFAULT_START } from '../store/clock.ts';
import { refusalsIn, type StartState, withoutTiming } from '../store/start-state.ts';
import { knownPrefix } from '../wire/prefix.ts';
import type { Profile } from '../wire/profile.ts';
import type { RunSpec } from './spec.ts';

export interface Conditions {
  files: Pick<FileSettings, 'start' | 'orderSeed' | 'replaced'>;
  shim: ShimSettings & { start: ClockStart };
  /** Some of the server's writes are to be cut short. */
  cutsWrites: boolean;
}

/** `saves` are for a script that has none of its own. */
export function conditionsOf(
  spec: RunSpec & { entropy: string },
  profile: Profile,
  saves: StartState | undefined,
): Conditions {
  const [{ entropy, library, debugging, replaced, schedule, network }, { source }] = [spec, spec.script];
  const given = source.start ?? saves;
  // Live play may go on from the run's end, and adds its own.
  const frames = network === 'full' || network === 'whole' ? 0 : spec.script.stepsToRun;
  const refusals = (given ? refusalsIn(given) : []).filter(([frame]) => frame < frames).flat();
  const start = given && (source.clockStart ? { ...given, refusals } : withoutTiming(given));
  const orderSeed = spec.orderSeed === undefined ? orderSeedOf(entropy, start?.entropy) : (spec.orderSeed ?? undefined);
  const clock = source.clockStart ?? DEFAULT_START;
  // The tape's own entropy has the tape's own monotonic clock.
  const recordedUs =
    start?.entropy !== undefined && seedOf(start.entropy) === seedOf(entropy) ? clock.monotonicUs : undefined;
  return {
    files: { start, orderSeed, replaced },
    shim: {
      mode: 'step',
      entropy,
      prefix: knownPrefix(profile.prefix, source.prefix),
      start: { ...clock, monotonicUs: recordedUs ?? clockOriginOf(entropy) },
      library,
      debugging,
      schedule,
      fillsSocket: network === 'full',
    },
    cutsWrites: network === 'full' || !!start?.refusals.length,
  };
}
