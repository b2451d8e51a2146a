import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Reporter } from '../base/reporter.ts';
import { learnVariables, maskedWords } from '../base/secrets.ts';
import { shellLine, splitWords } from '../base/shell.ts';
import { type RuleSpec, Rules } from '../differ/rules.ts';
import type { Criteria } from '../differ/snapshot.ts';
import { Store, type Workspace } from '../store/store.ts';
import { buildProfile } from '../wire/profile.ts';
import type { Config } from './schema.ts';

export interface ProjectOptions {
  /** The folder of tapes. Otherwise `SR_TAPE_STORE`, the config's `store`, or `./recordings`. */
  store?: string;
  /** The config file. Otherwise the nearest `sr-tape.yaml` from the working directory up, if there is one. */
  config?: string;
}

/** The config, and what follows from it. Every command starts from one. */
export interface Project extends Workspace {
  config: Config;
  configPath: string | undefined;
  /** The config's folder, from which its paths count. */
  base: string;
  /** A command to suggest, which finds the same store and config. */
  command(...words: string[]): string;
}

export async function openProject(options: ProjectOptions, reporter: Reporter): Promise<Project> {
  const path = options.config ?? findConfig();
  // The YAML and schema libraries take longer to load than most commands take to run.
  const config: Config = path === undefined ? {} : await (await import('./load.ts')).loadConfig(path);
  for (const env of [process.env, ...Object.values(config.builds ?? {}).map((build) => build.env ?? {})])
    learnVariables(env);
  const base = resolve(dirname(path ?? '.'));
  const profile = buildProfile(config.profile, config.limits, config.migrations);
  const store =
    options.store ?? (process.env.SR_TAPE_STORE || (config.store && resolve(base, config.store)) || 'recordings');
  const locating = (['store', 'config'] as const).flatMap((name) =>
    options[name] === undefined ? [] : [`--${name}`, options[name]],
  );
  return {
    config,
    configPath: path,
    base,
    profile,
    store: new Store(store, profile.limits.frameBytesMax),
    reporter,
    command: (...words) => shellLine(['sr-tape', ...maskedWords(words), ...locating]),
  };
}

function findConfig(): string | undefined {
  for (let folder = process.cwd(); ; folder = dirname(folder)) {
    const path = ['sr-tape.yaml', 'sr-tape.yml'].map((name) => join(folder, name)).find(existsSync);
    if (path) return relative(process.cwd(), path);
    if (folder === dirname(folder)) return undefined;
  }
}

/** The config, and whatever it names that may be a file to read. */
export function inputsOf({ config, configPath, base }: Project): string[] {
  const builds = [...Object.values(config.builds ?? {}), { command: config.server ?? '', cwd: '.', args: [] }];
  const ofBuilds = builds.flatMap(({ command, cwd = '.', args = [] }) =>
    [command, ...splitWords(command), ...args].flatMap((word) => [resolve(base, word), resolve(base, cwd, word)]),
  );
  return configPath === undefined ? [] : [configPath, ...ofBuilds];
}

/** The config's rules, and the given ones after them. */
export function rulesOf({ config: { rules = {} } }: Project, given: RuleSpec): RuleSpec {
  const both = (key: 'ignore' | 'unordered' | 'tolerance'): string[] => [...(rules[key] ?? []), ...(given[key] ?? [])];
  return {
    ignore: both('ignore'),
    unordered: both('unordered'),
    tolerance: both('tolerance'),
    ignoreAdded: given.ignoreAdded ?? rules.ignoreAdded,
    bytes: given.bytes ?? rules.bytes,
  };
}

export function criteriaOf(project: Project, given: RuleSpec): Criteria {
  return { profile: project.profile, rules: new Rules(rulesOf(project, given)) };
}
