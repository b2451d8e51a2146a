import type { Command } from 'commander';
import { listTapes } from '../../store/care/listing.ts';
import { formatListing } from '../../store/care/report.ts';
import { act } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  act(withCommon(command, 'list'), async ({ project, show }) => {
    const tapes = await listTapes(project);
    show(tapes, () => formatListing(tapes, project.store.path));
  });
}
