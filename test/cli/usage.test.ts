import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';

it('has an example in the help of every command', async ({ box }) => {
  const commands = Array.from(
    (await box.run('--help')).stdout.matchAll(/^ {2}(?!help|sr-tape)([a-z]+) /gm),
    ([, name]) => name,
  );
  expect(commands).toEqual(expect.arrayContaining(['record', 'replay', 'demo']));
  for (const name of commands)
    expect(await box.run(name, '--help')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Example:\n  sr-tape ${name}`),
    });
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
