// One resume of the Bevy peer with `--movement delta`, checked against the peer's own log and snapshots.
import { setTimeout as sleep } from 'node:timers/promises';
import { appliedSteps } from './peers.ts';
import { placeOf, Recorder, type Snapshot, snapshotOf } from './playing-on.ts';
import type { Sandbox } from './sandbox.ts';
import { payloadsOf, recordsOf } from './tapes.ts';

export interface ResumePlan {
  tape: string;
  build: string;
  step: number;
  /** How long the server is left waiting for its client. */
  waitMs: number;
}

const LIVE_INPUTS = 6;

/** The guard drifts by `Time::delta`, at a pace that the player's place sets. */
const deltaMs = (before: Snapshot, after: Snapshot): number =>
  (20_000 * (placeOf(after, 102).y - placeOf(before, 102).y)) / placeOf(before).x;

export async function resumeAndCheck(box: Sandbox, { tape, build, step, waitMs }: ResumePlan) {
  const recorder = new Recorder(box, '--server', build, '--resume', tape, '--until', String(step), '--once');
  await recorder.running.port();
  await sleep(waitMs);
  const client = await recorder.connect((_, self) => self.sent.length < LIVE_INPUTS && self.press('MoveEast'));
  client.press('MoveEast');
  await client.steps(2 * LIVE_INPUTS);
  // A starved client's last input can be many steps behind, and a server may have a queue of them.
  client.press('ToggleStanceUp');
  await client.until(() => Reflect.get(client.seen.at(-1) ?? {}, 'player_stance') === 'Sprint');
  await client.leave();
  const [made] = await recorder.tapes();
  const [before, after] = [await recordsOf(box.dir, tape), await recordsOf(box.dir, made.id)];
  const [old, snapshots] = [
    await payloadsOf(box.dir, tape, 'snapshot'),
    await payloadsOf(box.dir, made.id, 'snapshot'),
  ];
  const inputs = after.filter(({ kind }) => kind === 'input');
  const oldInputs = before.filter(({ kind }) => kind === 'input');
  const replayed = inputs.slice(0, -client.sent.length);
  const applied = appliedSteps(after.flatMap(({ kind, data }) => (kind === 'log' ? [String(data)] : [])).join(''));
  const [last, first] = [snapshots[step], snapshots[step + 1]].map((payload) => snapshotOf(payload as Buffer)) as [
    Snapshot,
    Snapshot,
  ];
  const areSame = (left: Buffer[], right: Buffer[]): boolean => Buffer.concat(left).equals(Buffer.concat(right));
  const dataOf = (records: { data: Buffer }[]): Buffer[] => records.map(({ data }) => data);
  return {
    /** The tape has its source's steps, and then just those that the client got, from the next tick on. */
    follows:
      areSame(snapshots.slice(0, step + 1), old.slice(0, step + 1)) &&
      areSame(snapshots.slice(step + 1, step + 1 + 2 * LIVE_INPUTS), client.payloads.slice(0, 2 * LIVE_INPUTS)) &&
      first.tick === last.tick + 1,
    /** The server applied each of the source's inputs up to there and each of the client's once, on the tape's steps. */
    hasEachInputOnce:
      replayed.length >= oldInputs.filter((input) => input.step <= step).length &&
      areSame(dataOf(inputs), [...dataOf(oldInputs.slice(0, replayed.length)), ...client.sent]) &&
      applied.join() === inputs.map((input) => input.step).join(),
    /** The longest `Time::delta` of the first live steps, since Bevy shows it a step late. */
    deltaMs: Math.max(deltaMs(last, first), deltaMs(first, snapshotOf(snapshots[step + 2] as Buffer))),
    /** Inputs that the server could read at the handover, and had not. */
    inputsAhead: replayed.filter((input) => input.step > step).length,
    hasWholeClock: made.clockSteps === made.steps,
    verdict: (await box.json('replay', made.id, '--against', build)).verdict,
  };
}
