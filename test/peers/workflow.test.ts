// Runs the generated workflow with act, on this machine. The three actions that it uses are local stand-ins.
import { join } from 'node:path';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { CLI } from '../support/sandbox.ts';
import { SPRINTS, sprintGame } from '../support/sprints.ts';

const STAND_INS = {
  'checkout@v4': [['fetch-depth'], 'git clone --quiet $([ "$FETCH_DEPTH" = 0 ] || echo --depth 1) "file://$GAME" .'],
  'cache@v4': [['path', 'key', 'restore-keys'], 'echo "cached $KEY:" $FOLDERS'],
  'upload-artifact@v3': [['name', 'path'], 'echo "uploaded v3:" $(ls "$FOLDERS")'],
  'upload-artifact@v4': [['name', 'path'], 'echo "uploaded v4:" $(ls "$FOLDERS")'],
};
const INPUTS = { FETCH_DEPTH: `\${{ inputs.fetch-depth }}`, KEY: `\${{ inputs.key }}`, FOLDERS: `\${{ inputs.path }}` };

async function gameOn(box, host) {
  const game = sprintGame(box);
  game.git('branch', '--move', 'master');
  box.write('../bin/sr-tape', `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, 0o755);
  box.env.ACT_DISABLE_VERSION_CHECK = '1';
  box.env.PATH = `${join(box.root, 'bin')}:${box.env.PATH}`;
  expect(await box.json('init', '--host', host)).toMatchObject({ exit: 0, host });
  await game.record('tests/tapes/walk.srtape', 40, ['MoveNorth']);
  const standIns = Object.entries(STAND_INS).map(([name, [inputs, run]]) => {
    const action = {
      name,
      description: name,
      inputs: Object.fromEntries(inputs.map((input) => [input, {}])),
      runs: { using: 'composite', steps: [{ shell: 'bash', run, env: INPUTS }] },
    };
    box.write(`../actions/${name}/action.yml`, JSON.stringify(action));
    return `--local-repository=actions/${name}=${join(box.root, 'actions', name)}`;
  });
  box.write('../event.json', JSON.stringify({ pull_request: { base: { ref: 'master' }, head: { ref: 'topic' } } }));
  const act = async (event) => {
    const flags = `${event} -W .${host}/workflows -P ubuntu-latest=-self-hosted --concurrent-jobs 1 --no-cache-server --no-skip-checkout --action-offline-mode --container-daemon-socket=- -e ../event.json`;
    // The jobs share the build that init made, as the cache would have them do. So they take turns.
    const variables = [
      `--env=GAME=${box.dir}`,
      '--env=SR_RELEASE=current',
      '--env=HUNT_TIME=1s',
      '--env=PR_HUNT_TIME=1s',
      `--env=CARGO_TARGET_DIR=${box.path('target')}`,
    ];
    const { code, stdout, stderr } = await box.spawn('act', ...flags.split(' '), ...variables, ...standIns).finished;
    return { code, log: stdout + stderr };
  };
  return { ...game, act };
}

it('gates a pull request on Gitea against its merge base, and catches a flake', async ({ box }) => {
  const { git, commit, edit, act } = await gameOn(box, 'gitea');
  const lint = ['-ignore', 'upload-artifact@v3.*too old', '.gitea/workflows/sr-tape.yaml'];
  expect(await box.spawn('actionlint', ...lint).finished).toMatchObject({ code: 0, stdout: '' });
  commit('first');
  git('checkout', '--quiet', '-b', 'topic');
  edit(8, SPRINTS.renamedField);
  commit('a rename', {
    'sr-tape.yaml': `${box.read('sr-tape.yaml')}migrations: { to: 8, rename: { player_facing: facing } }\n`,
  });
  const sound = await act('pull_request');
  expect(sound).toMatchObject({
    code: 0,
    log: expect.stringMatching(/--good [0-9a-f]{40} --runs 8[\s\S]*1 passed, 0 failed/),
  });
  expect(sound.log).toMatch(
    /Untested: 1 of 4 changed lines\.[\s\S]*Action::MoveEast[\s\S]*uploaded v3: findings index.html lcov.info .*summary.md/,
  );
  expect(sound.log).toMatch(/cached cargo-tapes-[0-9a-f]{40}: .* target\n/);
  expect(sound.log).toContain('uploaded v3: index.html junit.xml summary.md');

  edit(undefined, SPRINTS.hashOrder);
  commit('a flake');
  expect(await act('pull_request')).toMatchObject({
    code: 1,
    log: expect.stringMatching(/walk.srtape +nondeterministic/),
  });
});

it('fails the nightly job on GitHub when a golden file differs, and shows a tape in git diff', async ({ box }) => {
  const { git, commit, edit, act } = await gameOn(box, 'github');
  expect(await box.spawn('actionlint').finished).toMatchObject({ code: 0, stdout: '' });
  expect((await box.spawn('make', 'golden-update').finished).stdout).toContain('Wrote golden/gauntlet_tick_101.json');
  // No run can be slower than this.
  box.write('../perf.txt', 'PERF_RESULT: walk median=99999 min=99999 max=99999 runs=5\n');
  await box.run('perf', 'update', '../perf.txt');
  commit('first');

  edit(undefined, [['% 8 == 0', '% 9 == 0']]);
  await box.run('suite', 'tests/tapes', '--against', 'current', '--update');
  expect(git('diff', 'tests')).toMatch(
    /^-step 7: entities\[entity_id=102\].x = 1.5\n( step 8: .*\n)*\+step 8: entities\[entity_id=102\].x = 1.5$/m,
  );
  commit('a slower guard');
  const { code, log } = await act('schedule');
  expect([code, log.match(/(?<=Failure - Main ).*?(?= \[|$)/gm)], log).toEqual([1, ['make golden-diff']]);
  expect(log).toMatch(
    /Golden File Mismatch[\s\S]*Success - Main make perf-baseline[\s\S]*uploaded v4: index.html junit.xml/,
  );
  expect(new Set(log.match(/no findings in .*--seed \d+/g).map((line) => line.at(-1)))).toEqual(
    new Set(['1', '2', '3']),
  );
});
