import { type Command, InvalidArgumentError } from 'commander';
import { formatBytes, plural } from '../../base/units.ts';
import { PRIVATE_PARTS, type PrivatePart } from '../../store/care/private.ts';
import { exportTape } from '../../store/care/share.ts';
import { act } from '../action.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', TAPE_HELP)
    .requiredOption('--out <file>', 'the .srtape file to write')
    .option(
      '--without <parts>',
      "leave out any of paths, args, log and saves: the server's folders, arguments, output and saved games",
      parseParts,
    );
  withCommon(
    command,
    'export latest --out bug-12.srtape',
    'export latest --out shared.srtape --without paths,args,log',
  );
  act(
    command,
    async ({ project, show }, tape: string, { out, without }: { out: string; without?: PrivatePart[] }) => {
      const result = await exportTape(project, tape, out, without);
      show(result, () => `Wrote ${out}: ${plural(result.steps, 'step')} in ${formatBytes(result.bytes)}\n`);
    },
    { writesTape: true },
  );
}

function parseParts(text: string, earlier: PrivatePart[] = []): PrivatePart[] {
  const parts = text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => PRIVATE_PARTS.find((part) => part === word.toLowerCase()));
  if (parts.length > 0 && parts.every((part) => part !== undefined)) return [...earlier, ...parts];
  throw new InvalidArgumentError(
    'It must be paths, args, log, saves or world, or several of them with commas between.',
  );
}
