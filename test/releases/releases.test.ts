import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { exportFacts, resultFacts, usageFacts } from './surface.ts';

// These lists hold what a release's help and user docs show, and nothing else. A release adds lines.
it.for([
  ['usage', usageFacts],
  ['results', resultFacts],
  ['exports', exportFacts],
])('keeps all the %s of earlier releases', async ([name, factsOf], { box }) => {
  const promised = readFileSync(join(PACKAGE_ROOT, 'fixtures', 'releases', `${name}.txt`), 'utf8');
  const facts = new Set(await factsOf(box));
  expect(promised.split('\n').filter((fact) => fact !== '' && !facts.has(fact))).toEqual([]);
});
