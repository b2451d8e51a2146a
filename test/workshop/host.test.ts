import { expect, onTestFinished } from 'vitest';
import { surveyHost } from '../../workshop/init/host.ts';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

const THEIRS = 'jobs:\n  a: { runs-on: windows-latest }\n  b: { runs-on: debian }\n';

it.for([
  [undefined, [], { name: 'gitea', folder: '.gitea', runsOn: 'ubuntu-latest' }],
  [
    'git@github.com:team/game.git',
    ['.gitea/workflows'],
    { name: 'github', folder: '.github', runsOn: 'ubuntu-latest' },
  ],
  [
    'https://git.example.invalid/github/game',
    ['.github/workflows'],
    { name: 'gitea', folder: '.github', runsOn: 'debian' },
  ],
  [undefined, ['.gitea/ISSUE_TEMPLATE', '.github/workflows'], { name: 'gitea', folder: '.github', runsOn: 'debian' }],
  ['../game.git', ['.github/workflows'], { name: 'github', folder: '.github', runsOn: 'debian' }],
])('finds the CI of a checkout from %s with %j', async ([origin, folders, host], { box }) => {
  const { git } = repositoryIn(box);
  if (origin) git('remote', 'add', 'origin', origin);
  for (const folder of folders) box.write(`${folder}/ci.yml`, THEIRS);
  const before = process.cwd();
  process.chdir(box.dir);
  onTestFinished(() => process.chdir(before));
  expect(await surveyHost(undefined)).toEqual(host);
});
