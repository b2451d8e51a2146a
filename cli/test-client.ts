#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../base/package.ts';
import { defineClient } from './commands/client.ts';
import { runProgram } from './program.ts';

const NAME = 'settled-reach-test-client';

await runProgram(defineClient(new Command(NAME).version(VERSION).exitOverride(), NAME), process.argv.slice(2));
