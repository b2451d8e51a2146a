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
const nameSet = (all: Named[]): Set<string> => new Set(all.map(({ name }) => name));
const bare = (id: string): string => id.replace(/^npc:/, '');

function listed(names: Iterable<string>): string {
  const all = [...names].sort();
  const more = all.length > NAMES_LISTED_MAX ? `, and ${all.length - NAMES_LISTED_MAX} more` : '';
  return all.slice(0, NAMES_LISTED_MAX).join(', ') + more || '(none)';
}

/** For references that must be among the `known` names. */
interface Rule {
  check: string;
  known: Set<string>;
  /** The message reads `<what> "<name>" <problem> -- In: <place> -- <advice>`. */
  what: string;
  problem?: string;
  advice(use: Named): string;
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
    const facts = nameSet(this.#names('knowledge', '**.fact_id'));
    const uses = [
      ...this.#names('dialogue', 'lines[].knowledge_grant.fact_id'),
      ...this.#names('npc', 'information.knows[]', 'information.knows[].fact_id'),
      ...this.#names('monologue', '**.prerequisites.facts[].fact_id'),
    ];
    for (const use of uses.filter(({ name }) => !facts.has(name))) {
      const text = `unknown fact_id "${use.name}" -- In: ${placeOf(use)} -- Canonical fact_ids: ${facts.size} defined`;
      if (facts.size > 0) this.#report('fact_id_resolution', 'error', use, text, facts);
      else this.#report('fact_id_resolution', 'warning', use, `${text} (advisory while the catalogs are empty)`);
    }
  }

  #checkNpcs(): void {
    const npcs = new Map<string, Named>();
    for (const id of this.#names('npc', 'canonical_id')) {
      const first = npcs.get(bare(id.name));
      if (!first) npcs.set(bare(id.name), id);
      else {
        const text = `duplicate canonical_id "${id.name}" -- Defined in: ${placeOf(first)} -- Duplicate in: ${placeOf(id)}`;
        this.#report('canonical_id_uniqueness', 'error', id, text);
      }
    }
    const ids = [...npcs.values()].map(({ name }) => name);
    const resolve = (check: string, what: string, uses: Named[]): void => {
      for (const use of uses.filter(({ name }) => name !== PLAYER && !npcs.has(bare(name)))) {
        const text = `unresolved ${what} "${use.name}" -- In: ${placeOf(use)} -- Known canonical_ids: ${listed(ids)}`;
        this.#report(check, 'error', use, text, ids);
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
      this.#filesOf(kind).filter((file) => district === undefined || isHere(file));
    const usesOf = (kind: Kind, ...paths: string[]): Named[] => namesIn(filesOf(kind).filter(isHere), paths);
    const slugsOf = (kind: Kind): Set<string> => new Set(filesOf(kind).map(({ slug }) => slug));
    const [locations, triangles] = [slugsOf('location'), slugsOf('triangle')];
    const districts = filesOf('district');
    const inDistrict = districts.length > 0 ? nameSet(namesIn(districts, ['locations[]'])) : locations;
    const folder = this.#layout.folders?.location ?? DEFAULT_FOLDERS.location;
    this.#require(usesOf('district', 'locations[]'), {
      check: 'location_slug_resolution',
      known: locations,
      what: 'location slug',
      advice: ({ file, name }) => `Expected file: ${posix.join(posix.dirname(file.path), folder, `${name}.yaml`)}`,
    });
    this.#require(usesOf('dialogue', 'location'), {
      check: 'dialogue_location_resolution',
      known: inDistrict,
      what: 'dialogue location',
      problem: 'not in district',
      advice: () => `District locations: ${listed(inDistrict)}`,
    });
    this.#require(usesOf('npc', 'triangle_membership[]'), {
      check: 'triangle_membership_resolution',
      known: triangles,
      what: 'triangle',
      advice: () => `Available triangles: ${listed(triangles)}`,
    });
    // One that is listed but has no file is reported once, above.
    const places = new Set([...locations, ...inDistrict]);
    const advice = (): string => `Known locations: ${listed(places)}`;
    this.#require(usesOf('monologue', 'location'), {
      check: 'monologue_location_resolution',
      known: new Set([...places, GENERAL_LOCATION]),
      what: 'monologue location',
      advice,
    });
    this.#require([...usesOf('routine', '**.location'), ...usesOf('npc', 'routine.**.location')], {
      check: 'routine_location_resolution',
      known: places,
      what: 'routine location',
      advice,
    });
    if (district === undefined) return;
    for (const file of filesOf('location').filter(({ slug }) => !inDistrict.has(slug))) {
      const text = `location "${file.slug}" is not listed in its district -- In: ${file.path}:1`;
      this.#report('unlisted_location', 'warning', { file, keys: [], value: null }, text);
    }
    const actual = filesOf('npc').length;
    for (const count of usesOf('district', 'npc_count').filter(({ value }) => value !== actual)) {
      const text = `npc_count mismatch -- Declared: ${count.name} -- Actual NPC files: ${actual} -- In: ${placeOf(count)}`;
      this.#report('npc_count_accuracy', 'warning', count, text);
    }
  }

  #checkLineIds(): void {
    for (const file of this.#filesOf('dialogue')) {
      const seen = new Map<string, Named>();
      for (const id of namesIn([file], ['lines[].id'])) {
        const first = seen.get(id.name);
        if (!first) seen.set(id.name, id);
        else {
          const text = `duplicate dialogue line id "${id.name}" -- In: ${file.path} -- First: line ${lineOf(first)} -- Duplicate: line ${lineOf(id)}`;
          this.#report('dialogue_line_id_uniqueness', 'error', id, text);
        }
      }
    }
  }

  #checkRoles(): void {
    const inLists = ['id', 'slug', 'role', 'name'].map((key) => `roles[].${key}`);
    const keyed = this.#filesOf('template')
      .flatMap((file) => findIn(file, 'roles.*'))
      .flatMap(({ keys }) => keys.slice(-1).filter((key) => typeof key === 'string'));
    const roles = new Set([...nameSet(this.#names('template', 'role', 'roles[]', ...inLists)), ...keyed]);
    if (roles.size === 0) return;
    this.#require(this.#names('dialogue', 'role'), {
      check: 'dialogue_role_resolution',
      known: roles,
      what: 'dialogue role',
      problem: 'is in no template',
      advice: () => `Known roles: ${listed(roles)}`,
    });
  }

  #filesOf(kind: Kind): ContentFile[] {
    return this.#files.filter((file) => file.kind === kind);
  }

  #names(kind: Kind, ...paths: string[]): Named[] {
    return namesIn(this.#filesOf(kind), paths);
  }

  #require(uses: Named[], { check, known, what, problem = 'not found', advice }: Rule): void {
    for (const use of uses.filter(({ name }) => !known.has(name)))
      this.#report(
        check,
        'error',
        use,
        `${what} "${use.name}" ${problem} -- In: ${placeOf(use)} -- ${advice(use)}`,
        known,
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
