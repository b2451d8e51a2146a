import { type Command, Option } from 'commander';
import { GATE_MODES } from '../../proxy/gate.ts';
import type { RecordOptions } from '../../recorder/record.ts';
import { act, type CommonFlags } from '../action.ts';
import { BUILD_HELP, withBugs, withCommon, withStart } from '../options.ts';

export function addRecord(program: Command): void {
  const command = program
    .command('record')
    .description('stand between the client and the server, and make a tape of each connection; Enter marks a moment')
    .option('--listen <[host:]port>', 'where the client connects (default: 9876)')
    .option('--upstream <host:port>', 'a running server')
    .option('--server <build>', `a build to start for each connection: ${BUILD_HELP}`)
    .option('--name <name>', 'a name to find the tape by')
    .option('--once', 'exit after the first connection')
    .option('--out <file>', 'also write the tape as a .srtape file')
    .addOption(new Option('--gate <mode>', 'when inputs may pass').choices(GATE_MODES).default('window'));
  withCommon(
    withBugs(withStart(command)),
    'record --server server/target/debug/settled-reach-server --name bug-12',
  ).action((flags: RecordOptions & CommonFlags) =>
    act(flags, async (context) => (await import('../recording.ts')).recordUntilStopped(context, flags), {
      isInterruptible: true,
    }),
  );
}
