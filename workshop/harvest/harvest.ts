import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { sha256OfBytes } from '../../store/start-state.ts';
import type { Tape } from '../../store/tape.ts';
import type { Profile } from '../../wire/profile.ts';
import { decode, Span } from '../../wire/read.ts';
import { serdeValue } from '../../wire/serde.ts';
import type { Value } from '../../wire/value.ts';
import { type CoverageGroup, coverageOf, formatCoverageMarkdown } from './coverage.ts';
import { addFixture, type Files, newFiles } from './files.ts';
import { formatGodotTest, GODOT_TEST_NAME } from './godot-test.ts';
import { formatManifest, type HarvestManifest, MANIFEST_NAME, type ManifestEntry } from './manifest.ts';
import { formatRustTest, RUST_TEST_NAME } from './rust-test.ts';
import { type Traits, traitsOf } from './traits.ts';

interface Fixture {
  entry: ManifestEntry;
  payload: Buffer;
  traits: Traits;
}

/** More shapes than this means that something like a name or a map key varies without end. */
const FIXTURES_MAX = 2000;
const NAME_LENGTH_MAX = 70;

/** A set of frames in which no two have the same shape. */
export class Harvest {
  readonly recipe: Omit<HarvestManifest, 'fixtures'>;
  readonly #profile: Profile;
  readonly #fixtures = new Map<string, Fixture>();
  readonly #shapes = new Set<string>();

  constructor(recipe: Omit<HarvestManifest, 'fixtures'>, profile: Profile) {
    this.recipe = { ...recipe, sources: [...recipe.sources] };
    this.#profile = profile;
  }

  get entries(): ManifestEntry[] {
    return this.#sorted().map(({ entry }) => entry);
  }

  /** Loads an earlier harvest from its files. Gives the entries whose file is gone or changed. */
  async adopt(folder: string, entries: ManifestEntry[]): Promise<ManifestEntry[]> {
    const lost: ManifestEntry[] = [];
    for (const entry of entries) {
      const payload = await readFile(join(folder, `${entry.name}.msgpack`)).catch(() => undefined);
      if (payload && sha256OfBytes(payload) === entry.sha256)
        this.#keep({ entry, payload, traits: this.#traitsOf(payload) });
      else lost.push(entry);
    }
    return lost;
  }

  /** `source` is the manifest's name for the tape. A file keeps it when an update gives the tape in it a new id. */
  async gather(tape: Tape, reporter: Reporter, source: string): Promise<void> {
    const isClient = this.recipe.direction === 'client';
    for await (const { kind, step, data } of isClient ? tape.events() : tape.records()) {
      if (!kind.endsWith(isClient ? 'input' : 'snapshot')) continue;
      reporter.progress(`Harvesting ${tape.label}: step ${step} of ${tape.steps}`);
      const traits = this.#traitsOf(data);
      const [, words] = [...traits.shapes].find(([shape]) => !this.#shapes.has(shape)) ?? [];
      if (words === undefined) continue;
      if (this.#fixtures.size >= FIXTURES_MAX) {
        throw new SrTapeError(
          'too-many-shapes',
          `${tape.label} has over ${FIXTURES_MAX} shapes by step ${step}. Something in its frames varies without end.`,
        );
      }
      const name = this.#freeName(`${traits.rejection ? 'rejected/' : ''}${slug(words)}`);
      const entry = { name, tape: source, step, sha256: sha256OfBytes(data), rejection: traits.rejection };
      this.#keep({ entry, payload: Buffer.from(data), traits });
    }
  }

  coverage(): CoverageGroup[] {
    const all = this.#sorted().map(({ traits }) => traits);
    return coverageOf(all, this.recipe.direction, this.#profile);
  }

  files(): Files {
    const [files, { entries }] = [newFiles(), this];
    const { shapes, limits } = this.#profile;
    const isClient = this.recipe.direction === 'client';
    // Godot's decoder knows no field names, so a snapshot is expected just as it is on the wire.
    const expected = (payload: Buffer): Value => {
      const span = isClient && Span.of(payload, limits.depthMax);
      return span ? serdeValue(span, shapes.client) : decode(payload, limits.depthMax);
    };
    for (const { entry, payload } of this.#sorted())
      addFixture(files, entry.name, payload, entry.rejection ? { rejected: entry.rejection } : expected(payload));
    const accepted = entries.flatMap(({ name, rejection }) => (rejection ? [] : [name]));
    const rejected = entries.flatMap(({ name, rejection }) => (rejection ? [name] : []));
    if (isClient) files.set(RUST_TEST_NAME, formatRustTest({ type: this.recipe.rustType, accepted, rejected }));
    else files.set(GODOT_TEST_NAME, formatGodotTest({ snapshots: accepted }));
    files.set('COVERAGE.md', formatCoverageMarkdown(this.coverage()));
    return files.set(MANIFEST_NAME, formatManifest({ ...this.recipe, fixtures: entries }));
  }

  #traitsOf(payload: Buffer): Traits {
    return traitsOf(payload, this.recipe.direction, this.#profile);
  }

  #keep(fixture: Fixture): void {
    this.#fixtures.set(fixture.entry.name, fixture);
    for (const shape of fixture.traits.shapes.keys()) this.#shapes.add(shape);
  }

  #freeName(wanted: string): string {
    let name = wanted;
    for (let number = 2; this.#fixtures.has(name); number++) name = `${wanted}_${number}`;
    return name;
  }

  #sorted(): Fixture[] {
    return [...this.#fixtures.values()].sort((left, right) => (left.entry.name < right.entry.name ? -1 : 1));
  }
}

/** Words from the wire as a name that is safe in a path, in Rust and in GDScript. */
function slug(words: string): string {
  const plain = words
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '_');
  const name = plain.slice(0, NAME_LENGTH_MAX).replace(/^_|_$/g, '');
  // One word alone could be "manifest", or a device's name on Windows.
  return /^[a-z].*_|^snapshot$/.test(name) ? name : `frame_${name}`.replace(/_$/, '');
}
