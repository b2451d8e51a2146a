import type { Project } from '../config/project.ts';
import { splitWords } from '../runtime/build.ts';
import { BuildResolver } from '../runtime/resolver.ts';

export interface StartOptions {
  /** Replaces the server's arguments, which are `--test-mode --port 0` unless its `builds:` entry has others. */
  serverArgs?: string;
  /** How long a server may take to print `LISTENING:`, in ms. */
  startTimeout?: number;
}

export function buildResolver(
  { config, base, reporter }: Project,
  { serverArgs, startTimeout }: StartOptions,
  usualStartMs?: number,
): BuildResolver {
  const settings = {
    base,
    builds: new Map(Object.entries(config.builds ?? {})),
    build: config.build,
    server: config.server,
  };
  const overrides = {
    usualStartMs,
    ...(serverArgs !== undefined && { args: splitWords(serverArgs) }),
    ...(startTimeout !== undefined && { startTimeoutMs: startTimeout }),
  };
  return new BuildResolver(settings, overrides, reporter);
}
