#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../base/package.ts';
import { defineCommand, runProgram } from './program.ts';

// Only the command that was typed is loaded, which keeps short ones quick.
const GROUPS = {
  'Start here:': {
    record: 'stand between the client and the server, and make a tape of each connection; Enter marks a moment',
    replay: "send a tape's inputs to a build, and name the first divergent tick",
    why: 'prove what causes a divergence or a crash, and name its line of source',
    hunt: 'play a build by itself, and find crashes, broken invariants and differences that nobody recorded',
    suite: 'replay every .srtape and .jsonl file in a folder, and group their changes by kind',
  },
  'Try it without the game:': {
    demo: 'record a scripted player, and replay the tape against a sound and a faulty build',
    gauntlet: "run the bundled test world, which speaks the game's protocol, for one client",
  },
  'Look closer:': {
    debug: 'run a tape to one step, and hand the server to gdb, lldb or an IDE there',
    diff: 'compare two tapes, step by step',
    view: 'show tapes in the browser, two side by side',
    bisect: 'find the first commit on which a tape stops replaying',
    shrink: 'find the fewest inputs that still show a fault',
    mark: 'mark the current step of a running recording, and write a bug folder for it',
  },
  'Look after tapes:': {
    list: 'list the stored tapes, oldest first',
    show: 'describe a tape, or print one of its snapshots',
    inputs: "print a tape's inputs as JSONL: a line for each step but the last",
    dump: "print a tape's inputs and changes as lines of text, for git diff",
    lint: 'list what is wrong or notable in the bytes of a tape',
    rm: 'remove stored tapes',
    prune: 'list the old unnamed runs that nothing needs; --yes removes them',
    export: 'write a tape as one file, to share or to commit',
    import: 'check a .srtape and copy it into the store',
    verify: 'read all of a tape, and list any damage',
    recover: 'write what is whole in a damaged tape to a new one; exits with 1 if anything is lost',
  },
  'Other checks of a build:': {
    init: "set up a game's checkout: a config, make targets and a CI workflow; it overwrites nothing",
    smoke: 'check that a build starts, sends snapshots unasked, and exits with its client',
    golden: 'keep chosen snapshots as JSON files, and compare builds with them',
    perf: 'time a tape, and compare benchmarks with a baseline',
    content: "check the game's YAML against its schemas, and every reference in it",
    fixtures: "turn real frames into tests for the other side's decoder",
    client: 'a headless client: send inputs, print snapshots, compare the last with a golden file',
    checklist:
      'print a checklist as Markdown, ticked off against a tape; exits with 1 if the tape leaves a condition unmet',
    serve: "play a tape's snapshots to a real client; Enter steps once, and p with Enter pauses",
  },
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
const typed = args[args[0] === 'help' ? 1 : 0];
for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const [name, description] of Object.entries(commands)) {
    const command = program.command(name).description(description);
    if (name === typed) await defineCommand(command);
  }
}
await runProgram(program, args);

/** `sr-tape --store DIR list` means `sr-tape list --store DIR`. */
function withCommandFirst(args: string[]): string[] {
  const [first = ''] = args;
  const size = /^--(store|config)$/.test(first) ? 2 : Number(/^--(json$|(store|config)=)/.test(first));
  return size === 0 || args.length <= size ? args : [...withCommandFirst(args.slice(size)), ...args.slice(0, size)];
}
