import { SrTapeError } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { BUILT_IN } from '../invariants/built-in.ts';
import type { Invariant } from '../invariants/invariant.ts';
import type { YamlFile } from './yaml/document.ts';

/** The built-in ones that are not switched off or replaced, and the user's own. */
export async function compileInvariants(specs: Record<string, string | boolean>, file: YamlFile): Promise<Invariant[]> {
  const own: Invariant[] = [];
  const names = BUILT_IN.map(({ name }) => name);
  for (const [name, spec] of Object.entries(specs)) {
    const place = `${file.name}:${file.lineOf(['invariants', name])}`;
    const isSwitch = typeof spec === 'boolean' || /^(on|off|yes|no)$/i.test(spec);
    if (!isSwitch) own.push((await import('../invariants/expression.ts')).compileInvariant(name, spec, place));
    else if (!names.includes(name))
      throw new SrTapeError(
        'bad-config',
        `${place}: there is no built-in invariant ${name}.${didYouMean(name, names) || ` They are ${names.join(', ')}.`}`,
      );
  }
  return [...BUILT_IN.filter(({ name }) => /^(true|on|yes)$/i.test(String(specs[name] ?? true))), ...own];
}

export function invariantsOf({ config }: { config: { invariants?: Invariant[] } }): Invariant[] {
  return config.invariants ?? BUILT_IN;
}
