import { posix } from 'node:path';
import { didYouMean } from '../../base/suggest.ts';
import { DEFAULT_FOLDERS, type Kind, type Layout } from '../../config/content-layout.ts';
import { type ContentFile, type ContentProblem, type Found, findIn } from './pack.ts';

type Named = Found & { name: string };

const NAMES_LISTED_MAX = 20;
/** The player is an entity too, but has no file. */
const PLAYER = 'player';
const GENERAL_LOCATION = 'general';

const lineOf = ({ file, keys }: Found): number => file.yaml.lineOf(keys);
const placeOf = (found: Found): string => `${found.file.path}:${lineOf(found)}`;
const bare = (id: string): string => id.replace(/^npc:/, '');

function listed(names: Iterable<string>): string {
  const all = [...names].sort();
  return (
    all.slice(0, NAMES_LISTED_MAX).join(', ') +
      (all.length > NAMES_LISTED_MAX ? `, and ${all.length - NAMES_LISTED_MAX} more` : '') || '(none)'
  );
}

/** Checks that every name in a pack refers to something. */
export class CrossReferences {
  readonly problems: ContentProblem[] = [];
  readonly #files: ContentFile[];
  readonly #layout: Layout;

  constructor(files: ContentFile[], layout: Layout) {
    this.#files = files;
    this.#layout = layout;
  }

  checkAll(): void {
    this.#checkNpcs();
    for (const district of new Set(this.#files.map((file) => file.district))) this.#checkDistrict(district);
    this.#checkLineIds();
    this.#checkRoles();
    this.checkFacts();
  }

  /** While the catalogs are empty, this only advises. */
  checkFacts(): void {
    const facts = new Set(this.#names('knowledge', '**.fact_id').map(({ name }) => name));
    const uses = [
      ...this.#names('dialogue', 'lines[].knowledge_grant.fact_id'),
      ...this.#names('npc', 'information.knows[]', 'information.knows[].fact_id'),
      ...this.#names('monologue', '**.prerequisites.facts[].fact_id'),
    ];
    const [severity, advisory] =
      facts.size > 0 ? (['error', ''] as const) : (['warning', ' (advisory while the catalogs are empty)'] as const);
    for (const use of uses.filter(({ name }) => !facts.has(name))) {
      const text = `unknown fact_id "${use.name}" -- In: ${placeOf(use)} -- Canonical fact_ids: ${facts.size} defined${advisory}`;
      this.#report('fact_id_resolution', severity, use, text, facts);
    }
  }

  #checkNpcs(): void {
    const npcs = new Map<string, Named>();
    for (const id of this.#names('npc', 'canonical_id')) {
      const first = npcs.get(bare(id.name));
      if (!first) npcs.set(bare(id.name), id);
      else
        this.#report(
          'canonical_id_uniqueness',
          'error',
          id,
          `duplicate canonical_id "${id.name}" -- Defined in: ${placeOf(first)} -- Duplicate in: ${placeOf(id)}`,
        );
    }
    const ids = [...npcs.values()].map(({ name }) => name);
    const resolve = (check: string, what: string, uses: Named[]): void => {
      for (const use of uses.filter(({ name }) => name !== PLAYER && !npcs.has(bare(name)))) {
        this.#report(
          check,
          'error',
          use,
          `unresolved ${what} "${use.name}" -- In: ${placeOf(use)} -- Known canonical_ids: ${listed(ids)}`,
          ids,
        );
      }
    };
    const targets = this.#names('npc', 'relationships[].target');
    resolve('relationship_target_resolution', 'relationship target', targets);
    resolve('triangle_member_resolution', 'triangle member', this.#names('triangle', 'members[].npc'));
    const prerequisites = this.#names(
      'monologue',
      '**.prerequisites.relationship.target',
      '**.prerequisites.entity_attributes[].entity',
    );
    resolve('monologue_prerequisite_resolution', 'monologue prerequisite', prerequisites);
    const idOf = ({ file }: Named): string => String(findIn(file, 'canonical_id')[0]?.value);
    const links = new Set(targets.map((target) => `${bare(idOf(target))}\n${bare(target.name)}`));
    for (const target of targets.filter(({ name }) => npcs.has(bare(name)))) {
      if (links.has(`${bare(target.name)}\n${bare(idOf(target))}`)) continue;
      const text = `${idOf(target)} has relationship to ${target.name} but no reciprocal found -- In: ${placeOf(target)}`;
      this.#report('bidirectional_relationship_consistency', 'warning', target, text);
    }
  }

  /** A file outside any district can refer to what any has. */
  #checkDistrict(district: string | undefined): void {
    const isHere = (file: ContentFile): boolean => file.district === district;
    const filesOf = (kind: Kind): ContentFile[] =>
      this.#files.filter((file) => file.kind === kind && (district === undefined || isHere(file)));
    const usesOf = (kind: Kind, ...paths: string[]): Named[] => namesIn(filesOf(kind).filter(isHere), paths);
    const [locations, triangles] = [
      new Set(filesOf('location').map(({ slug }) => slug)),
      new Set(filesOf('triangle').map(({ slug }) => slug)),
    ];
    const listing = namesIn(filesOf('district'), ['locations[]']);
    const inDistrict = filesOf('district').length > 0 ? new Set(listing.map(({ name }) => name)) : locations;
    const resolve = (check: string, uses: Named[], known: Set<string>, describe: (use: Named) => string): void => {
      for (const use of uses.filter(({ name }) => !known.has(name)))
        this.#report(check, 'error', use, describe(use), known);
    };
    const folder = this.#layout.folders?.location ?? DEFAULT_FOLDERS.location;
    resolve('location_slug_resolution', usesOf('district', 'locations[]'), locations, (use) => {
      const expected = posix.join(posix.dirname(use.file.path), folder, `${use.name}.yaml`);
      return `location slug "${use.name}" not found -- In: ${placeOf(use)} -- Expected file: ${expected}`;
    });
    resolve(
      'dialogue_location_resolution',
      usesOf('dialogue', 'location'),
      inDistrict,
      (use) =>
        `dialogue location "${use.name}" not in district -- In: ${placeOf(use)} -- District locations: ${listed(inDistrict)}`,
    );
    resolve(
      'triangle_membership_resolution',
      usesOf('npc', 'triangle_membership[]'),
      triangles,
      (use) => `triangle "${use.name}" not found -- In: ${placeOf(use)} -- Available triangles: ${listed(triangles)}`,
    );
    // One that is listed but has no file is reported once, above.
    const places = new Set([...locations, ...inDistrict]);
    const unknownPlace =
      (what: string) =>
      (use: Named): string =>
        `${what} location "${use.name}" not found -- In: ${placeOf(use)} -- Known locations: ${listed(places)}`;
    resolve(
      'monologue_location_resolution',
      usesOf('monologue', 'location'),
      new Set([...places, GENERAL_LOCATION]),
      unknownPlace('monologue'),
    );
    resolve(
      'routine_location_resolution',
      [...usesOf('routine', '**.location'), ...usesOf('npc', 'routine.**.location')],
      places,
      unknownPlace('routine'),
    );
    if (district === undefined) return;
    for (const file of filesOf('location').filter(({ slug }) => !inDistrict.has(slug))) {
      this.#report(
        'unlisted_location',
        'warning',
        { file, keys: [], value: null },
        `location "${file.slug}" is not listed in its district -- In: ${file.path}:1`,
      );
    }
    const actual = filesOf('npc').length;
    for (const count of usesOf('district', 'npc_count').filter(({ value }) => value !== actual)) {
      this.#report(
        'npc_count_accuracy',
        'warning',
        count,
        `npc_count mismatch -- Declared: ${count.name} -- Actual NPC files: ${actual} -- In: ${placeOf(count)}`,
      );
    }
  }

  #checkLineIds(): void {
    const seen = new Map<string, Named>();
    for (const id of this.#names('dialogue', 'lines[].id')) {
      const first = seen.get(`${id.file.path}\n${id.name}`);
      if (!first) seen.set(`${id.file.path}\n${id.name}`, id);
      else
        this.#report(
          'dialogue_line_id_uniqueness',
          'error',
          id,
          `duplicate dialogue line id "${id.name}" -- In: ${id.file.path} -- First: line ${lineOf(first)} -- Duplicate: line ${lineOf(id)}`,
        );
    }
  }

  #checkRoles(): void {
    const templates = this.#files.filter(({ kind }) => kind === 'template');
    const named = namesIn(templates, [
      'role',
      'roles[]',
      ...['id', 'slug', 'role', 'name'].map((key) => `roles[].${key}`),
    ]);
    const keyed = templates
      .flatMap((file) => findIn(file, 'roles.*'))
      .flatMap(({ keys }) => keys.slice(-1).filter((key) => typeof key === 'string'));
    const roles = new Set([...named.map(({ name }) => name), ...keyed]);
    for (const use of this.#names('dialogue', 'role').filter(({ name }) => roles.size > 0 && !roles.has(name))) {
      this.#report(
        'dialogue_role_resolution',
        'error',
        use,
        `dialogue role "${use.name}" is in no template -- In: ${placeOf(use)} -- Known roles: ${listed(roles)}`,
        roles,
      );
    }
  }

  #names(kind: Kind, ...paths: string[]): Named[] {
    return namesIn(
      this.#files.filter((file) => file.kind === kind),
      paths,
    );
  }

  #report(
    check: string,
    severity: ContentProblem['severity'],
    found: Found,
    text: string,
    known: Iterable<string> = [],
  ): void {
    const suggestion = didYouMean(String(found.value), known);
    const message = `XREF ${severity.toUpperCase()}: ${text}${suggestion && ` --${suggestion}`}`;
    this.problems.push({ check, severity, file: found.file.path, line: lineOf(found), message });
  }
}

function namesIn(files: ContentFile[], paths: string[]): Named[] {
  const founds = files.flatMap((file) => paths.flatMap((path) => findIn(file, path)));
  return founds.flatMap((found) =>
    typeof found.value === 'string' || typeof found.value === 'number' ? [{ ...found, name: String(found.value) }] : [],
  );
}
