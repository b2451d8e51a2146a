import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';

it("repeats the Gauntlet's hash order with --entropy, and only with that", async ({ box }) => {
  box.write('idle.jsonl', '[]\n'.repeat(5));
  const replay = (source, ...flags) => box.json('replay', source, '--against', 'gauntlet:tile-order', ...flags);
  const first = await replay('idle.jsonl', '--runs', '2');
  expect(first).toMatchObject({ verdict: 'nondeterministic', entropy: expect.stringMatching(/^\w+$/) });
  expect(await box.json('show', first.run)).toMatchObject({ entropy: first.entropy });
  expect(await replay(first.run, '--entropy', first.entropy, '--runs', '3')).toMatchObject({
    verdict: 'identical',
    entropy: first.entropy,
  });
  // It is the binary that made the tape, so the difference is its own.
  expect(await replay(first.run, '--entropy', 'another')).toMatchObject({
    verdict: 'nondeterministic',
    entropy: 'another',
  });
});
