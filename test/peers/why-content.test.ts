// `why` on a history in which content changes, and sometimes the code with it.
import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { lineEditsBetween } from '../../search/why/line-edits.ts';
import { planWith } from '../../search/why/restorations.ts';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';

const SETTINGS = 'name: town\nspeed: 2\narmor: 3\nluck: 4\n';

/** It is the Gauntlet if its content has the line `wanted`, and otherwise has a fault. */
const serverWanting = (wanted, first = '') => `#!/bin/sh
${first}
cat content/* | grep -qx '${wanted}' || fault='--fault mover-order'
exec ${GAUNTLET_COMMAND} $fault "$@"\n`;

/** It wants an orc and an elf in the column `name`, and does not start if a row has no such column. */
const TABLE_SERVER = `#!/bin/sh
names=$(awk -F, 'NR == 1 { column = NF; next } NF < column { exit 1 } { printf "%s", $column }' content/table) || exit 1
[ "$names" = orcelf ] || fault='--fault mover-order'
exec ${GAUNTLET_COMMAND} $fault "$@"\n`;

function historyIn(box, server = serverWanting('speed: 2')) {
  box.write('server.sh', server, 0o755);
  box.write('idle.jsonl', '\n'.repeat(24));
  const { commit } = repositoryIn(box);
  const config = { 'sr-tape.yaml': 'server: server.sh\n', '.gitignore': 'recordings\n' };
  const good = commit('Start', { ...config, 'content/player': SETTINGS });
  return { commit, why: () => box.json('why', 'idle.jsonl', '--against', 'HEAD', '--good', good) };
}

it('names the first bad commit, and the line as it now stands', async ({ box }) => {
  const { commit, why } = historyIn(box);
  const planted = commit('Faster', { 'content/player': SETTINGS.replace('speed: 2', '# Faster\nspeed: 5') });
  commit('Explain', { 'content/player': `# The player\n${box.read('content/player')}` });
  expect(await why()).toMatchObject({
    cause: 'file',
    commit: planted,
    sites: [{ file: 'content/player', line: 4, source: 'speed: 5' }],
    otherCauses: [],
    moreRemain: false,
  });
});

it('names a removed line, and not the edited one beside it', async ({ box }) => {
  const { commit, why } = historyIn(box);
  commit('Tidy', { 'content/player': SETTINGS.replace('speed: 2\narmor: 3', 'armor: 9') });
  expect((await why()).sites).toMatchObject([{ line: 2, source: '(removed) speed: 2' }]);
});

it('blames the code that a sound change of content had been waiting for', async ({ box }) => {
  const { commit, why } = historyIn(box);
  commit('Percent', { 'content/player': SETTINGS.replace('2', '200'), 'server.sh': serverWanting('speed: 200') });
  const planted = commit('Back to units', { 'server.sh': serverWanting('speed: 2') });
  expect(await why()).toMatchObject({
    cause: 'code-change',
    commit: planted,
    sites: [{ file: 'server.sh', line: 3 }],
    otherCauses: [],
  });
});

it('does not blame the commit that only moved a line to another file', async ({ box }) => {
  const { commit, why } = historyIn(box);
  commit('Move', { 'content/player': SETTINGS.replace('speed: 2\n', ''), 'content/rules': 'speed: 2\n' });
  const planted = commit('Faster', { 'content/rules': 'speed: 5\n' });
  expect(await why()).toMatchObject({ commit: planted, sites: [{ file: 'content/rules', line: 1 }], otherCauses: [] });
});

it('calls an edit of a renamed file a change of content', async ({ box }) => {
  const { commit, why } = historyIn(box);
  rmSync(box.path('content/player'));
  commit('Rename', { 'content/hero': SETTINGS });
  const planted = commit('Faster', { 'content/hero': SETTINGS.replace('2', '5') });
  expect(await why()).toMatchObject({ cause: 'file', commit: planted, moreRemain: false });
});

it('passes over a commit that was reverted', async ({ box }) => {
  const { commit, why } = historyIn(box);
  commit('Slip', { 'server.sh': serverWanting('speed: 3') });
  for (const notes of ['1', '2', '3', '4']) commit('Notes', { notes });
  commit('Revert', { 'server.sh': serverWanting('speed: 2') });
  const planted = commit('Faster', { 'content/player': SETTINGS.replace('2', '5') });
  expect(await why()).toMatchObject({ cause: 'file', commit: planted, sites: [{ source: 'speed: 5' }] });
});

it('names no commit whose change is undone by one that also fails', async ({ box }) => {
  const { commit, why } = historyIn(box);
  commit('Faster', { 'content/player': SETTINGS.replace('2', '5') });
  commit('Back, and a slip', { 'content/player': SETTINGS, 'server.sh': serverWanting('speed: 3') });
  expect(await why()).toMatchObject({ cause: 'code-change', commit: null, sites: [{ file: 'server.sh', line: 3 }] });
});

it('names no row of a table whose form has changed with it', async ({ box }) => {
  box.write('content/table', 'name\norc\nelf\n');
  const { commit, why } = historyIn(box, TABLE_SERVER);
  commit('Levels', { 'content/table': 'level,name\n7,orc\n8,imp\n' });
  expect(await why()).toMatchObject({ cause: 'file', sites: [] });
});

it('takes an edited row among like rows for an edit in place', () => {
  const edits = lineEditsBetween([...'#.....#'], [...'#a..b.#']);
  expect(edits).toEqual([
    { at: 1, removed: '.', added: 'a' },
    { at: 4, removed: '.', added: 'b' },
  ]);
});

it('goes on to the history where the server does not start with its old content', async ({ box }) => {
  const { commit, why } = historyIn(box);
  const strict = "grep -q '^wit:' content/player || exit 1";
  commit('Wit', { 'content/player': `${SETTINGS}wit: 1\n`, 'server.sh': serverWanting('speed: 2', strict) });
  const planted = commit('Slip', { 'server.sh': serverWanting('speed: 3', strict) });
  expect(await why()).toMatchObject({ cause: 'code-change', commit: planted });
});

it('gets the old text back by undoing every edit', () => {
  const text = fc.array(fc.constantFrom('a: 1\n', 'a: 2\n', 'b: 1\n', '#.#\n', '\n'), { maxLength: 12 });
  const difference = { kind: 'file', name: 'file', expected: 'old', actual: 'new', path: 'file' };
  fc.assert(
    fc.property(text, text, (before, lines) => {
      const { replaced } = planWith(
        lineEditsBetween(before, lines).map((edit) => ({ difference, text: { lines, edit } })),
      );
      expect(String(replaced.get('file') ?? lines.join(''))).toBe(before.join(''));
    }),
  );
});
