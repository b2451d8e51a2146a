#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../base/package.ts';
import { define } from './commands/client.ts';
import { runProgram } from './program.ts';

const program = new Command('settled-reach-test-client').description('A headless client.').version(VERSION);
define(program.exitOverride());
await runProgram(program, process.argv.slice(2));
