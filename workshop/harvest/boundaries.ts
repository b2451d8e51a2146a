import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { sampleOf } from '../../wire/findings.ts';
import { BUILT_IN_VERSION } from '../../wire/game-types.ts';
import { formatJson } from '../../wire/json-write.ts';
import { DEFAULT_LIMITS } from '../../wire/limits.ts';
import { Span } from '../../wire/read.ts';
import { Float, type Integer, narrowInteger, WireMap } from '../../wire/value.ts';
import { encode } from '../../wire/write.ts';
import { BOUNDARY_VALUES, NEGATIVE_BOUNDARIES, POSITIVE_BOUNDARIES, spelled } from './boundary-values.ts';
import { addFixture, type Files, newFiles } from './files.ts';
import { formatGodotTest, GODOT_TEST_NAME } from './godot-test.ts';
import { formatManifest, MANIFEST_NAME } from './manifest.ts';
import { formatRustTest, RUST_TEST_NAME } from './rust-test.ts';

const INPUT_TICKS = [256, 32_767, 65_536];
const SNAPSHOT_TICKS = [256, 500, 32_767, 65_536, 2 ** 31 - 1, 2 ** 32];

/** Every boundary value as each side writes it, and whole frames at ticks where the two sides differ. */
export function boundaryFiles(rustType: string): Files {
  const files = newFiles();
  const integers = [...BOUNDARY_VALUES].map((value) => {
    const name = `int_${spelled(value)}`;
    for (const dialect of ['godot', 'rust'] as const) files.set(`${dialect}/${name}.msgpack`, encode(value, dialect));
    return { name, digits: String(value) };
  });
  const accepted = INPUT_TICKS.flatMap((tick) => {
    const named = WireMap.of({ tick, action: 'MoveNorth' });
    return Object.entries({ array: [tick, 'MoveNorth'], map: named }).map(([form, input]) => {
      const name = `godot/input_tick_${tick}_${form}`;
      addFixture(files, name, encode([input], 'godot'), [named]);
      return name;
    });
  });
  const snapshots = SNAPSHOT_TICKS.map((tick) => {
    const name = `rust/snapshot_tick_${tick}`;
    addFixture(files, name, encode(smallSnapshot(tick)), smallSnapshot(tick));
    return name;
  });
  files.set(RUST_TEST_NAME, formatRustTest({ type: rustType, accepted, rejected: [], integers }));
  files.set(GODOT_TEST_NAME, formatGodotTest({ snapshots, integers }));
  return files.set(MANIFEST_NAME, formatManifest({ generator: 'sr-tape', kind: 'boundaries', rustType }));
}

function smallSnapshot(tick: number): WireMap {
  const [x, y] = [new Float(16.5, 32), new Float(16.5, 32)];
  const seen = { visibility: 'Forward', relationship: 'Unknown', observation: 'Visible' };
  return WireMap.of({
    version: BUILT_IN_VERSION,
    tick,
    game_time: WireMap.of({ day: 0, time_of_day: 0, day_phase: 'Morning', tick_rate: 'Full' }),
    player_facing: 'North',
    player_stance: 'Walk',
    player_inventory: [],
    entities: [WireMap.of({ entity_id: 1, x, y, z: 0, kind: 'Player', ...seen })],
    visible_tiles: [],
    nearby_interactions: [],
    current_monologue: null,
    pending_recognitions: [],
  });
}

export interface EncoderReport {
  checked: number;
  wrong: { value: Integer; file: string; bytes: string; readsAs: string }[];
  /** Right, but with a marker that neither side of the game would pick. */
  unusual: { value: Integer; file: string; bytes: string }[];
  missing: Integer[];
}

/** Judges a folder in which another encoder wrote each boundary value to a file named after it. */
export async function checkEncoder(folder: string): Promise<EncoderReport> {
  const names = await readdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new SrTapeError('unreadable-file', `Cannot read the folder ${folder}: ${messageOf(error)}.`);
  });
  const report: EncoderReport = { checked: 0, wrong: [], unusual: [], missing: [] };
  for (const value of BOUNDARY_VALUES) {
    const files = names.filter((name) => valueNamedBy(basename(name)) === value).sort();
    if (files.length === 0) report.missing.push(value);
    for (const file of files) {
      const payload = await readFile(join(folder, file));
      const span = Span.of(payload, DEFAULT_LIMITS.depthMax);
      const readsAs = span?.end === payload.length ? formatJson(span.value()) : 'no single value';
      const found = { value, file, bytes: sampleOf(payload) };
      report.checked++;
      if (readsAs !== String(value)) report.wrong.push({ ...found, readsAs });
      else if (!payload.equals(encode(value, 'godot')) && !payload.equals(encode(value))) report.unusual.push(found);
    }
  }
  if (report.checked > 0) return report;
  throw new SrTapeError(
    'no-fixtures',
    `${folder} has no file named after a boundary value, such as int_128.msgpack or int_minus_33.msgpack.`,
  );
}

/** `int_128`, `128`, `int_minus_33`, `neg_33`, `-33`, or a place in the list such as `BV-P05`. */
function valueNamedBy(file: string): Integer | undefined {
  const [, sign, place] = /^bv[-_]?([pn])(\d\d)(?:\D.*)?\.msgpack$/i.exec(file) ?? [];
  if (sign) return (sign.toLowerCase() === 'p' ? POSITIVE_BOUNDARIES : NEGATIVE_BOUNDARIES)[Number(place) - 1];
  const [, minus, digits] = /^(?:(?:int|value|boundary|raw)_)*(minus_?|neg_?|-)?(\d+)\.msgpack$/i.exec(file) ?? [];
  return digits === undefined ? undefined : narrowInteger(BigInt(`${minus ? '-' : ''}${digits}`));
}
