import type { Command } from 'commander';
import { parseDuration } from '../../base/units.ts';
import { pruneRuns } from '../../store/care/prune.ts';
import { formatPruned } from '../../store/care/report.ts';
import { tapesOfFixtures } from '../../workshop/harvest/fixtures.ts';
import { act } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .option('--older-than <time>', 'the least age, such as 12h or 30d', '7d')
    .option('--yes', 'remove them, and not only list them');
  withCommon(command, 'prune', 'prune --older-than 30d --yes');
  act(command, async ({ project, show }, { olderThan, yes }: { olderThan: string; yes?: boolean }) => {
    const ofScenarios = Object.values(project.config.golden?.scenarios ?? {}).flatMap(({ inputs }) => inputs ?? []);
    const inUse = [...ofScenarios, ...(await tapesOfFixtures(project))];
    const result = await pruneRuns(project, { olderThanMs: parseDuration(olderThan), inUse, removes: !!yes });
    show(result, () =>
      formatPruned(result, project.store.path, project.command('prune', '--older-than', olderThan, '--yes')),
    );
  });
}
