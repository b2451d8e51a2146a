import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { decodeText } from '../../base/text-file.ts';
import { DEFAULT_FOLDERS, type Kind, type Layout } from '../../config/content-layout.ts';
import { type Keys, YamlError, YamlFile } from '../../config/yaml/document.ts';

export interface ContentProblem {
  check: string;
  severity: 'error' | 'warning';
  file: string;
  line: number;
  message: string;
}

export interface ContentFile {
  /** As the user would type it. */
  path: string;
  slug: string;
  kind: Kind | undefined;
  /** The folder of the nearest district file above it. */
  district: string | undefined;
  /** Null for an empty file. */
  data: unknown;
  yaml: YamlFile;
}

/** A value in a file, and the way to it. */
export interface Found {
  value: unknown;
  file: ContentFile;
  keys: Keys;
}

/** Reads every YAML file under `root`. Those that do not parse become problems. */
export function readPack(root: string, layout: Layout): { files: ContentFile[]; problems: ContentProblem[] } {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory())
    throw new SrTapeError('no-content', `There is no folder ${root}.`);
  const all = readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => name.replaceAll('\\', '/'));
  const names = all.filter((name) => /\.ya?ml$/i.test(name) && !/(^|\/)\./.test(name)).sort();
  if (names.length === 0) throw new SrTapeError('no-content', `There is no YAML file under ${root}.`);
  const slugOf = (name: string): string => posix.basename(name).replace(/\.ya?ml$/i, '');
  const isDistrict = (name: string): boolean => slugOf(name) === (layout.districtFile ?? 'district');
  const districts = names
    .filter(isDistrict)
    .map(posix.dirname)
    .sort((left, right) => right.length - left.length);
  const kinds = new Map(
    Object.entries({ ...DEFAULT_FOLDERS, ...layout.folders }).map(([kind, folder]) => [folder, kind as Kind]),
  );
  const [files, problems]: [ContentFile[], ContentProblem[]] = [[], []];
  for (const name of names) {
    const path = join(root, name).replaceAll('\\', '/');
    const district = districts.find((folder) => folder === '.' || name.startsWith(`${folder}/`));
    // The outermost folder decides, since dialogue may be sorted into folders named after other things.
    const folders = name
      .slice(district && district !== '.' ? district.length + 1 : 0)
      .split('/')
      .slice(0, -1);
    const kind = isDistrict(name) ? 'district' : folders.map((folder) => kinds.get(folder)).find(Boolean);
    try {
      const yaml = new YamlFile(decodeText(readFileSync(path), path), path, { allowsTags: true });
      files.push({ path, slug: slugOf(name), kind, district, data: yaml.value() ?? null, yaml });
    } catch (error) {
      const line = error instanceof YamlError ? error.line : 1;
      problems.push({ check: 'yaml', severity: 'error', file: path, line, message: `YAML ERROR: ${messageOf(error)}` });
    }
  }
  return { files, problems };
}

/** The values at a path such as `lines[].id`. `**` is any depth. */
export function findIn(file: ContentFile, path: string): Found[] {
  const childrenOf = ({ value, keys }: Found): Found[] =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).map(([key, child]) => ({
          file,
          value: child,
          keys: [...keys, Array.isArray(value) ? Number(key) : key],
        }))
      : [];
  // An anchor can make a value hold itself.
  const descend = (found: Found): Found[] =>
    found.keys.length > 32 ? [] : [found, ...childrenOf(found).flatMap(descend)];
  const follow = (found: Found, part: string): Found[] => {
    if (part === '**') return descend(found);
    return childrenOf(found).filter(({ keys }) =>
      part === '[]' ? typeof keys.at(-1) === 'number' : part === '*' || keys.at(-1) === part,
    );
  };
  const parts = path.replaceAll('[]', '.[]').split('.');
  const top: Found = { file, value: file.data, keys: [] };
  return parts.reduce((founds, part) => founds.flatMap((found) => follow(found, part)), [top]);
}
