// What lint and harvest say of a batch, beside what rmp-serde does with it.
import { expect, it } from 'vitest';
import { inspectFrame } from '../../wire/inspect.ts';
import { formatJson } from '../../wire/json-write.ts';
import { readBatch } from '../../wire/jsonl.ts';
import { buildProfile } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import { serdeValue } from '../../wire/serde.ts';
import { askSerde } from '../support/peers.ts';
import { seeded } from '../support/player.ts';

const BUILT_IN = buildProfile();
const ACTIONS = [...BUILT_IN.shapes.client.item.fields.get('action').variants.keys()];
const PAYLOADS = { Interact: 'Interact', SetTickRate: 'TickRate', UsePerceptionMode: 'str' };
/** The peer's own types, with nothing left open. */
const EXACT = buildProfile({
  types: {
    PlayerAction: {
      replace: true,
      variants: Object.fromEntries(ACTIONS.map((name) => [name, PAYLOADS[name] ?? null])),
    },
    TickRate: { replace: true, variants: { Full: null, Half: null, Paused: null } },
  },
});

/** Batches in every form that serde might take, some with a wrong part and some with wrong bytes. */
function* batches(count) {
  const random = seeded(15);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const sized = (size, short, [small, wide]) =>
    short !== undefined && random() < 0.85 ? [short | size] : small && random() < 0.7 ? [small, size] : [wide, 0, size];
  const bin = (bytes) => [...sized(bytes.length, undefined, [0xc4, 0xc5]), ...bytes];
  const str = (bytes) => [...sized(bytes.length, 0xa0, [0xd9, 0xda]), ...bytes];
  const text = (value) => pick(str, str, str, str, bin)(Buffer.from(value));
  const array = (items) => [...sized(items.length, 0x90, [0, 0xdc]), ...items.flat()];
  const map = (entries) => [...sized(entries.length, 0x80, [0, 0xde]), ...entries.flat(2)];
  const anyBytes = (size) =>
    Array.from({ length: size }, () => pick(0, 0, 0x7f, 0x80, 0xff, Math.floor(256 * random())));
  const integer = () => {
    const width = pick(0, 1, 2, 3);
    return random() < 0.5 ? [Math.floor(128 * random())] : [pick(0xcc, 0xcc, 0xd0) + width, ...anyBytes(2 ** width)];
  };
  const junk = () =>
    pick(
      [0xc0],
      [0xc3],
      [0xff],
      [0xca, 0x40, 0, 0, 0],
      [0xd4, 1, 2],
      bin(anyBytes(pick(0, 2, 3))),
      str([0xc3]),
      text('é'),
      integer(),
      array([]),
      array([[0xc0]]),
      map([]),
      map([[[1], [2]]]),
    );
  const mostly = (value) => (random() < 0.04 ? junk() : value);
  const name = (word, index) =>
    mostly(random() < 0.85 ? text(word) : pick([index], [0xcc, index], [0xd0, index], [index + 9]));
  const struct = (fields) => {
    const entries = Object.entries(fields).map(([key, value], index) => [name(key, index), mostly(value)]);
    if (random() < 0.1) entries.pop();
    if (random() < 0.1) entries.push(pick([text('extra'), junk()], entries[0] ?? [[0], [0]]));
    return random() < 0.5
      ? array(entries.map(([, value]) => value))
      : map(random() < 0.3 ? entries.reverse() : entries);
  };
  const variant = (names, payloads) => {
    const word = pick(...names, ...Object.keys(payloads), ...Object.keys(payloads), ...Object.keys(payloads));
    const [tag, payload] = [name(word, names.indexOf(word)), payloads[word]?.()];
    return random() < (payload ? 0.95 : 0.1) ? map([[tag, mostly(payload ?? [0xc0])]]) : tag;
  };
  const action = () =>
    variant(ACTIONS, {
      Interact: () =>
        struct({ target_entity_id: pick([0xc0], integer()), verb: pick([0xc0], text('Talk'), text('Café')) }),
      SetTickRate: () => variant(['Full', 'Half', 'Paused'], {}),
      UsePerceptionMode: () => text('Thermal'),
    });
  for (let number = 0; number < count; number++) {
    const bytes = mostly(
      array(
        Array.from({ length: pick(0, 1, 1, 1, 1, 2) }, () => mostly(struct({ tick: integer(), action: action() }))),
      ),
    );
    if (random() < 0.3)
      bytes.splice(Math.floor(random() * (bytes.length + 1)), pick(0, 1, 1, 99), ...anyBytes(pick(0, 1, 1)));
    if (bytes.length > 0) yield Buffer.from(bytes);
    else number--;
  }
}

const BATCHES = [...batches(100_000)];
const ANSWERS = askSerde(
  'batch-to-json',
  BATCHES.map((batch) => batch.toString('hex')),
);
const isRefused = (answer) => answer.startsWith('error: ');
/** With sorted keys, and each integer as its digits. */
const canonical = (json) =>
  JSON.stringify(
    JSON.parse(json.replace(/("(?:[^"\\]|\\.)*")|\d+/g, (all, text) => text ?? `"#${all}"`)),
    (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value),
  );

it('agrees with rmp-serde on 100,000 batches, on the verdict and on the value', () => {
  const disagreements = BATCHES.flatMap((batch, index) => {
    const { error } = readBatch(batch, EXACT);
    const ours = error ? 'refused' : canonical(formatJson(serdeValue(Span.of(batch, 128), EXACT.shapes.client)));
    const theirs = isRefused(ANSWERS[index]) ? 'refused' : canonical(ANSWERS[index]);
    return ours === theirs ? [] : [`${batch.toString('hex')}: ${error?.message ?? ours} against ${ANSWERS[index]}`];
  });
  expect(disagreements.slice(0, 5)).toEqual([]);
  const refused = ANSWERS.filter(isRefused).length;
  expect(Math.min(refused, BATCHES.length - refused)).toBeGreaterThan(30_000);
});

it('with the built-in profile, blames no batch that serde takes, and passes none in silence that it drops', () => {
  const wrong = BATCHES.filter((batch, index) => {
    const seen = [];
    inspectFrame(batch, 'client', BUILT_IN, (observation) => seen.push(observation));
    const hasError = seen.some(({ severity }) => severity === 'error');
    if (!isRefused(ANSWERS[index])) return hasError;
    // The built-in profile does not claim to know what UsePerceptionMode holds.
    const isOpen =
      !hasError && formatJson(serdeValue(Span.of(batch, 128), BUILT_IN.shapes.client)).includes('UsePerceptionMode');
    return !hasError && !isOpen && !seen.some(({ kind }) => kind === 'unknown-variant');
  });
  expect(wrong.slice(0, 5).map((batch) => batch.toString('hex'))).toEqual([]);
});
