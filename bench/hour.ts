import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { framed, seeded } from '../test/support/player.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import { storeIn, writeTape } from '../test/support/tapes.ts';

export const HOUR_STEPS = 72_000;
export const LATE_STEP = HOUR_STEPS - 100;
export const QUICK_PEER = `${RUST_PEER} --update-us 0`;

const HEADINGS = { North: [0, -1], East: [1, 0], South: [0, 1], West: [-1, 0] };
const ROAMING_TILES = 100;

/** A player who walks four steps in five, a few tiles at a time, within a square. */
export function* walk(steps: number): Generator<string> {
  const random = seeded(1);
  let [x, y] = [0, 0];
  let heading = Object.entries(HEADINGS)[0];
  for (let tick = 0; tick < steps - 1; tick++) {
    if (random() < 0.15) heading = Object.entries(HEADINGS)[Math.floor(random() * 4)];
    const [name, [dx = 0, dy = 0]] = heading ?? ['', []];
    const moves = random() < 0.8 && Math.min(x + dx, y + dy) >= 0 && Math.max(x + dx, y + dy) <= ROAMING_TILES;
    if (moves) [x, y] = [x + dx, y + dy];
    yield JSON.stringify(moves ? [{ tick, action: `Move${name}` }] : []);
  }
}

const GUARD_X = Buffer.from('\xa9entity_id\x66\xa1x\xca', 'latin1');

function withGuardMoved(payload: Buffer): Buffer {
  const [copy, at] = [Buffer.from(payload), payload.indexOf(GUARD_X) + GUARD_X.length];
  copy.writeFloatBE(copy.readFloatBE(at) + 1, at);
  return copy;
}

/**
 * An hour of the Rust peer as the tape `hour`, and two more in which the guard stands elsewhere: `late` for the
 * last steps, and `always` on every one. Each is also dumped as `<name>.raw`.
 */
export async function makeHour(box: Sandbox): Promise<void> {
  await buildRustPeer();
  box.write('hour.jsonl', `${[...walk(HOUR_STEPS)].join('\n')}\n`);
  await box.json('replay', 'hour.jsonl', '--against', QUICK_PEER, '--name', 'hour');
  await using hour = await storeIn(box.dir).open('hour');
  for (const [name, firstChanged] of Object.entries({ hour: HOUR_STEPS, late: LATE_STEP, always: 0 })) {
    const raw = createWriteStream(box.path(`${name}.raw`), { highWaterMark: 1 << 22 });
    async function* snapshots(): AsyncGenerator<Buffer> {
      for (let step = 0; step < hour.steps; step++) {
        const payload = step < firstChanged ? await hour.snapshot(step) : withGuardMoved(await hour.snapshot(step));
        if (!raw.write(framed(payload))) await once(raw, 'drain');
        yield payload;
      }
    }
    if (name === 'hour') for await (const _ of snapshots());
    else await writeTape(box.dir, { name, snapshots: snapshots() });
    await once(raw.end(), 'close');
  }
}
