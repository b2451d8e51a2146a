import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';

const README = readFileSync(join(PACKAGE_ROOT, 'README.md'), 'utf8');
const COMMANDS = Array.from(README.matchAll(/```sh\n([^`]*)```/g), ([, block]) => block.trimEnd().split('\n'))
  .flat()
  .map((line) => line.replace(/ +#.*/, ''));
const SERVER = 'server/target/debug/settled-reach-server';

it("runs the README's commands, in order, in a game whose server has broken", async ({ box }) => {
  const serverWith = (flags) => `#!/bin/sh\nexec ${GAUNTLET_COMMAND} ${flags} "$@"\n`;
  const { git, commit } = repositoryIn(box);
  box.write(SERVER, serverWith(''), 0o755);
  git('tag', 'v0.7', commit('sound', { '.gitignore': 'recordings\n' }));
  const [record, ...rest] = COMMANDS.filter((line) => line.startsWith('sr-tape ')).map((line) =>
    line.split(' ').slice(1),
  );
  // A test cannot have the game's own port.
  await box.record(record.slice(1), (port) =>
    play(port, { steps: 12, onStep: (step, send) => step === 2 && send(batch(step, 'Pause', 'MoveWest')) }),
  );
  git('branch', 'new-build', commit('broken', { [SERVER]: serverWith('--fault moves-while-paused') }));
  const outcomes = [];
  for (const args of rest) {
    if (args[0] === 'record') {
      const { exit, divergedAt } = await box.record(args.slice(1), (port) => play(port, { steps: 3 }));
      outcomes.push(['record', exit, divergedAt > 0]);
      continue;
    }
    const { code, stdout } = await box.run(...args);
    outcomes.push([args[0], code, stdout.split(/[: ]/)[0]]);
  }
  expect(outcomes).toEqual([
    ['replay', 1, 'diverged'],
    ['replay', 1, 'diverged'],
    ['why', 1, 'code-change'],
    ['record', 0, true],
    ['hunt', 1, '1'],
    ['export', 0, 'Wrote'],
    ['suite', 1, 'Changes,'],
    ['bisect', 0, 'first'],
    ['shrink', 0, 'shrunk'],
    ['fixtures', 0, 'server/tests/gdscript'],
  ]);
});
