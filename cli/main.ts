#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../wire/package.ts';
import { addBisect } from './commands/bisect.ts';
import { addChecklist } from './commands/checklist.ts';
import { addClient } from './commands/client.ts';
import { addContent } from './commands/content.ts';
import { addDemo } from './commands/demo.ts';
import { addDiff } from './commands/diff.ts';
import { addExport } from './commands/export.ts';
import { addFixtures } from './commands/fixtures.ts';
import { addGauntlet } from './commands/gauntlet.ts';
import { addGolden } from './commands/golden.ts';
import { addImport } from './commands/import.ts';
import { addInit } from './commands/init.ts';
import { addInputs } from './commands/inputs.ts';
import { addLint } from './commands/lint.ts';
import { addList } from './commands/list.ts';
import { addMark } from './commands/mark.ts';
import { addPerf } from './commands/perf.ts';
import { addRecord } from './commands/record.ts';
import { addRecover } from './commands/recover.ts';
import { addReplay } from './commands/replay.ts';
import { addRm } from './commands/rm.ts';
import { addServe } from './commands/serve.ts';
import { addShow } from './commands/show.ts';
import { addShrink } from './commands/shrink.ts';
import { addSmoke } from './commands/smoke.ts';
import { addSuite } from './commands/suite.ts';
import { addVerify } from './commands/verify.ts';
import { addView } from './commands/view.ts';
import { runProgram } from './program.ts';

// Each command loads its work only when it runs, which keeps --help and the short commands quick.
const GROUPS = {
  'Find a desync:': [addRecord, addMark, addReplay, addDiff, addView, addBisect, addShrink],
  'Look after tapes:': [addList, addShow, addInputs, addLint, addRm, addExport, addImport, addVerify, addRecover],
  'Check a build:': [
    addInit,
    addSuite,
    addSmoke,
    addGolden,
    addPerf,
    addContent,
    addFixtures,
    addClient,
    addChecklist,
    addServe,
  ],
  'Try it out:': [addDemo, addGauntlet],
};

const program = new Command('sr-tape')
  .description('Records a game session, replays it against a new build, and names the first divergent tick.')
  .version(VERSION)
  .addHelpText(
    'after',
    '\nExit codes: 0 it holds, 1 a difference or a failed check, 2 could not run or could not tell.',
  )
  .addHelpText('after', '\nExample:\n  sr-tape demo')
  .exitOverride();
for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const add of commands) add(program);
}
await runProgram(program, withCommandFirst(process.argv.slice(2)));

/** `sr-tape --store DIR list` means `sr-tape list --store DIR`. */
function withCommandFirst(args: string[]): string[] {
  const [first = ''] = args;
  const size = /^--(store|config)$/.test(first) ? 2 : Number(/^--(json$|(store|config)=)/.test(first));
  return size === 0 || args.length <= size ? args : [...withCommandFirst(args.slice(size)), ...args.slice(0, size)];
}
