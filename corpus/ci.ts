import { SrTapeError } from '../base/error.ts';

/** An update in CI would accept a change that nobody has reviewed. */
export function refuseInCi(command: string): void {
  if (/^(|0|false)$/i.test(process.env.CI ?? '')) return;
  throw new SrTapeError(
    'refused-in-ci',
    `"${command}" is refused while CI is set. Run it on your own machine, review the change and commit it.`,
  );
}
