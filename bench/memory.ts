import type { Sandbox } from '../test/support/sandbox.ts';
import { peakMb, type Scoreboard, startWatched } from './measure.ts';
import { flood, recordFlood } from './recording.ts';

const PEAK_MB_MAX = 200;

/** Peak memory on floods of `hours` hours, which make each command work as fast as it can. */
export async function measureMemory(box: Sandbox, board: Scoreboard, hours: number): Promise<void> {
  const [sound, changed] = [`hour-x${hours}`, `always-x${hours}`];
  const add = (command: string, mb: number): void =>
    board.add(`Peak memory of ${command}, ${hours} h`, `${mb.toFixed(0)} MB`, '', mb < PEAK_MB_MAX);
  add('record', Math.max((await recordFlood(box, 'hour', hours)).mb, (await recordFlood(box, 'always', hours)).mb));
  add('diff', await peakMb(startWatched(box, 'diff', sound, changed)));
  const { port } = await flood(box, 'hour', hours + 1);
  add('replay', await peakMb(startWatched(box, 'replay', sound, '--against', `127.0.0.1:${port}`)));
  add('export', await peakMb(startWatched(box, 'export', sound, '--out', 'long.srtape')));
}
