import { stripVTControlCharacters } from 'node:util';
import type { Command } from 'commander';
import { describeMoment } from '../../base/wording.ts';
import { type DebugOptions, type DebugTerminal, debugTape } from '../../search/debug/debug.ts';
import { actUntilInterrupted } from '../action.ts';
import { BUILD_HELP, exclusive, SOURCE_HELP, withCommon, withComparison, withMoment, withStart } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', SOURCE_HELP)
    .argument('[args...]', "after --, the debugger's own arguments")
    .requiredOption('--against <build>', BUILD_HELP);
  withMoment(command, {
    step: 'stop at the start of this step (default: the first that goes wrong, or 0)',
    tick: 'stop at the start of the first step with this tick',
  })
    .addOption(
      exclusive('--debugger <command>', 'what takes -p PID (default: rust-gdb, gdb, rust-lldb or lldb)', 'wait'),
    )
    .option('--wait', 'start no debugger: print the process id, and wait for an IDE to attach')
    .option('--entropy <text>', "serve the run's randomness from this, to repeat a run");
  withCommon(
    withComparison(withStart(command)),
    'debug latest --against target/debug/server --tick 296',
    'debug latest --against target/debug/server -- -ex "break guard.rs:42"',
  );
  actUntilInterrupted(
    command,
    async ({ project, terminal, show }, tape: string, args: string[], flags: DebugOptions) => {
      const onStop: DebugTerminal['onStop'] = (stop) => {
        const advice = flags.wait ? 'Attach a debugger to it, and it goes on.' : 'Set a breakpoint, and continue.';
        show(
          stop,
          () => `Process ${stop.pid} stands at the start of ${describeMoment(stop.step, stop.tick)}. ${advice}\n`,
        );
      };
      const onLog = (text: Buffer): void => terminal.warn(stripVTControlCharacters(text.toString()).trimEnd());
      await debugTape(project, tape, flags, args, { onStop, onLog, lend: () => terminal.ignoreCtrlC() });
    },
  );
}
