import { SrTapeError } from '../base/error.ts';

/** Accepting a change is a person's decision. */
export function refuseInCi(command: string): void {
  if (/^(|0|false)$/i.test(process.env.CI ?? '')) return;
  throw new SrTapeError(
    'refused-in-ci',
    `"${command}" is refused while CI is set. Run it on your own machine, review the change and commit it.`,
  );
}
