#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../base/package.ts';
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

// Only the command that was typed is defined, and it loads its work only when it runs. That keeps short ones quick.
const GROUPS = {
  'Find a desync:': {
    record: addRecord,
    mark: addMark,
    replay: addReplay,
    diff: addDiff,
    view: addView,
    bisect: addBisect,
    shrink: addShrink,
  },
  'Look after tapes:': {
    list: addList,
    show: addShow,
    inputs: addInputs,
    lint: addLint,
    rm: addRm,
    export: addExport,
    import: addImport,
    verify: addVerify,
    recover: addRecover,
  },
  'Check a build:': {
    init: addInit,
    suite: addSuite,
    smoke: addSmoke,
    golden: addGolden,
    perf: addPerf,
    content: addContent,
    fixtures: addFixtures,
    client: addClient,
    checklist: addChecklist,
    serve: addServe,
  },
  'Try it out:': { demo: addDemo, gauntlet: addGauntlet },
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
const args = withCommandFirst(process.argv.slice(2));
const [typed = ''] = args;
const isKnown = Object.values(GROUPS).some((commands) => Object.hasOwn(commands, typed));
for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const [name, add] of Object.entries(commands)) if (name === typed || !isKnown) add(program);
}
await runProgram(program, args);

/** `sr-tape --store DIR list` means `sr-tape list --store DIR`. */
function withCommandFirst(args: string[]): string[] {
  const [first = ''] = args;
  const size = /^--(store|config)$/.test(first) ? 2 : Number(/^--(json$|(store|config)=)/.test(first));
  return size === 0 || args.length <= size ? args : [...withCommandFirst(args.slice(size)), ...args.slice(0, size)];
}
