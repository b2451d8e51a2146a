// A script's inputs, one by one, and the script without some of them.

import type { Script } from '../../../store/script.ts';
import { withBatches } from '../../../store/script-edits.ts';
import { items, variantOf } from '../../../wire/access.ts';
import { IDLE } from '../../../wire/batches.ts';
import { actionsIn } from '../../../wire/migrations/inputs.ts';
import type { Profile } from '../../../wire/profile.ts';
import { decode } from '../../../wire/read.ts';
import { type Value, WireMap } from '../../../wire/value.ts';
import { encode } from '../../../wire/write.ts';

/** All the inputs of one action on one step. */
export interface Send {
  action: string;
  step: number;
  count: number;
  /** Of the batches that hold them. */
  batches: number[];
  /** One of those holds another action too. */
  sharesBatch: boolean;
}

/** An action's name has the words of its payload, since one verb or inner variant can lose its effect alone. */
export function namesIn(payload: Buffer, profile: Profile): string[] {
  const wordsOf = (value: Value | undefined): string[] => {
    const members = value instanceof WireMap ? value.entries.map(([, member]) => member) : items(value);
    return typeof value === 'string' ? [value] : members.filter((member) => typeof member === 'string');
  };
  return actionsIn(payload, profile).flatMap((span) => {
    const variant = variantOf(span.value());
    return variant ? [[variant.name, ...wordsOf(variant.payload)].join(' ')] : [];
  });
}

/** In order. */
export async function sendsOf(script: Script, profile: Profile): Promise<Send[]> {
  const all: Send[] = [];
  for await (const { step, inputs } of script.plans()) {
    const own = new Map<string, Send>();
    for (const { index, payload } of step < script.steps ? inputs : []) {
      const names = namesIn(payload, profile);
      for (const action of names) {
        const send = own.get(action) ?? { action, step, count: 0, batches: [], sharesBatch: false };
        own.set(action, send);
        send.count++;
        send.batches.push(index);
        send.sharesBatch ||= names.some((other) => other !== action);
      }
    }
    all.push(...own.values());
  }
  return all;
}

export function byAction(sends: Send[]): Map<string, Send[]> {
  const all = new Map<string, Send[]>();
  for (const send of sends) all.get(send.action)?.push(send) ?? all.set(send.action, [send]);
  return all;
}

/** A server drops the whole batch for one bad input. `dropsBatches` does the same. */
export function without(script: Script, sends: Send[], profile: Profile, dropsBatches = false): Script {
  const actions = new Map<number, string[]>();
  for (const { action, batches } of sends)
    for (const batch of batches) actions.set(batch, [...(actions.get(batch) ?? []), action]);
  return withBatches(script, (payload, index) => {
    const unwanted = actions.get(index);
    if (!unwanted || dropsBatches) return unwanted ? IDLE : payload;
    const isKept = (input: Value): boolean =>
      !namesIn(encode([input]), profile).some((name) => unwanted.includes(name));
    return encode(items(decode(payload, profile.limits.depthMax)).filter(isKept));
  });
}
