import { plural } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import type { Finding } from '../search/hunt/findings.ts';
import type { HuntResult } from '../search/hunt/hunt.ts';
import { formatReach, headlineOf } from '../search/hunt/report.ts';
import type { Setting } from '../search/hunt/setting.ts';
import type { Profile } from '../wire/profile.ts';
import type { HuntPage } from './model.ts';

export function huntPage(
  result: HuntResult,
  { knowledge: { map }, serverArgs }: Setting,
  { rooms }: Profile,
  commandOf: (finding: Finding) => string,
): HuntPage {
  const findings = [...result.findings, ...result.unconfirmed].map((finding) => {
    const { kind, step, description, inputs, position } = finding;
    return {
      kind: result.findings.includes(finding) ? kind : `unconfirmed ${kind}`,
      text: `at step ${step}, after ${plural(inputs, 'input')}: ${printable(description)}`,
      command: commandOf(finding),
      // A server that was started another way may have another map.
      position: finding.serverArgs === serverArgs ? position : null,
    };
  });
  return {
    title: headlineOf(result),
    findings,
    tiles: map.known.map((tile) => [
      ...tile.position,
      !tile.isVisited && (tile.isBumped || map.isSolid(tile)) ? -1 : tile.steps,
    ]),
    rooms: rooms.filter(({ name }) => result.reached.rooms.includes(name)),
    report: formatReach(result),
  };
}
