import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { CLI } from '../support/sandbox.ts';

/** Runs `<name> --help` for each name in one process, since a start for each takes seconds in all. */
const HELP_OF_EACH = `for (const name of process.argv.splice(2)) {
  process.argv.splice(2, 2, name, '--help');
  process.exitCode = 99;
  await import('${pathToFileURL(CLI)}?' + name);
  process.stdout.write('\\0' + process.exitCode + '\\0');
}`;

it('has an example in the help of every command', async ({ box }) => {
  const commands = Array.from(
    (await box.run('--help')).stdout.matchAll(/^ {2}(?!help|sr-tape)([a-z]+) /gm),
    ([, name]) => name,
  );
  expect(commands).toEqual(expect.arrayContaining(['record', 'replay', 'demo']));
  const { stdout } = await box.spawn(process.execPath, box.write('help.mjs', HELP_OF_EACH), ...commands).finished;
  const results = Array.from(stdout.matchAll(/([^\0]*)\0(\d+)\0/g), ([, help, code]) => [Number(code), help]);
  expect(results).toEqual(commands.map((name) => [0, expect.stringContaining(`Example:\n  sr-tape ${name}`)]));
});

it.for([
  [['repaly'], /Did you mean replay/],
  [['replay', 'latest'], /--against/],
  [['replay', 'latest', '--against', 'gauntlet', '--runs', '0'], /whole number/],
  [['replay', 'latest', '--against', 'gauntlet'], /no recording in recordings/],
  [['diff', 'a', 'b', '--tolerance', 'lots'], /A tolerance is N or PATH=N/],
])('exits with 2, and not the 1 of a difference, for %j', async ([args, message], { box }) => {
  expect(await box.run(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

it('runs the demo', async ({ box }) => {
  const { code, stdout } = await box.run('demo');
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/\nidentical: [\s\S]*\ndiverged: first visible divergence at tick 30 /),
  ]);
  const next = /Next: sr-tape (.*)/.exec(stdout)[1];
  expect((await box.run(...next.split(' '))).stdout).toMatch(/^=== Tick 30 /);
});
