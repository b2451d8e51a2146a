import { formatBytes, formatDuration, plural } from '../../base/units.ts';
import { clip, nextLines, printable, table } from '../../base/wording.ts';
import { describeExit } from '../note.ts';
import { resultIn, type StoredResult } from '../result.ts';
import { plainName, type StartState } from '../start-state.ts';
import type { Mark, Tape } from '../tape.ts';
import type { ListedTape } from './listing.ts';
import type { Pruned } from './prune.ts';

function localTime(iso: string | undefined): string {
  const date = new Date(iso ?? '');
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');
}

export function formatListing(tapes: ListedTape[], store: string): string {
  if (tapes.length === 0) return `There are no tapes in ${store}. "sr-tape record" or "sr-tape demo" makes one.\n`;
  const rows = tapes.map((tape) => {
    const state = tape.problem ? 'DAMAGED' : tape.live ? 'recording now' : tape.complete ? '' : 'incomplete';
    const kind = tape.role === 'run' ? `run of ${clip(tape.source ?? '', 24)}` : (tape.role ?? '');
    const cells = [
      tape.name ?? '',
      localTime(tape.createdAt),
      String(tape.steps),
      kind,
      clip(tape.server?.build ?? '', 40),
      state || (tape.verdict ?? ''),
    ];
    return [tape.id, ...cells.map(printable)];
  });
  return `${table([['ID', 'NAME', 'MADE', 'STEPS', 'KIND', 'SERVER', ''], ...rows]).join('\n')}\n`;
}

export function formatPruned({ runs, removed, needed }: Pruned, store: string, next: string): string {
  const kept =
    needed.length === 0 ? '' : `Kept, since another tape, a fixture or the config needs them: ${needed.join(', ')}\n`;
  if (runs.length === 0) return `${kept}There is nothing to prune in ${store}.\n`;
  const count = plural(runs.length, 'run');
  return `${formatListing(runs, store)}${kept}${removed ? `Removed ${count}.` : `This would remove ${count}.\nNext: ${next}`}\n`;
}

type Row = [name: string, value: string | number | null];

function startRows({ start, files, overwritten, listings, variables }: StartState): Row[] {
  const all = [...files.values(), ...overwritten.values()];
  const content = all.filter(({ role, sha256 }) => role === 'content' && sha256 !== null).length;
  const saves = all.filter(
    ({ role, kind, sha256, withheld }) => role !== 'content' && kind === 'file' && (sha256 ?? withheld),
  );
  const built = [start?.compiler, start?.profile && `profile ${start.profile}`, start?.features?.join(' ')];
  const seen = `${plural(content, 'file')} by hash, ${plural(listings.size, 'folder')} in order`;
  return [
    ['Built', built.filter(Boolean).join(', ') || null],
    ['Cores', start?.cores ?? null],
    ['Content', !start?.seesFiles ? 'not on the tape' : content + listings.size > 0 ? seen : null],
    ...saves.map(
      ({ name, size, withheld }): Row => [
        'Save',
        `${plainName(name)}, ${withheld === null ? formatBytes(size) : `not on the tape, since ${withheld}`}`,
      ],
    ),
    ['Variables', clip([...variables.keys()].join(', '), 100) || null],
  ];
}

export function formatOverview({ header, summary, annotations }: Tape, marks: Mark[], state: StartState): string {
  const { server } = header;
  const uncertain =
    summary.uncertainInputs > 0 ? `, ${summary.uncertainInputs} uncertain, ${annotations.moves.length} moved` : '';
  const closed = `closed by the ${summary.closedBy}${summary.serverExit ? `; the server ${describeExit(summary.serverExit)}` : ''}`;
  // `suite --update` makes a recording from a run.
  const made =
    { shim: 'under the shim', step: 'updated', realtime: 'updated' }[header.timing] ?? `gate ${header.timing}`;
  const resumed = header.resumedAfter === undefined ? '' : `, played on after its step ${header.resumedAfter}`;
  const { clockSteps = 0 } = summary;
  const clock =
    clockSteps === 0
      ? 'not on the tape'
      : clockSteps < summary.steps
        ? `on the tape up to step ${clockSteps - 1}`
        : 'on the tape';
  const rows: Row[] = [
    ['Tape', header.id],
    ['Name', header.name],
    ['Kind', header.role === 'run' ? `run of ${header.source}, pace ${header.timing}` : `recording, ${made}`],
    ['From', header.role === 'run' ? null : header.source && header.source + resumed],
    ['Made', `${localTime(header.createdAt)} on ${header.os}, by sr-tape ${header.toolVersion}`],
    [
      'Length',
      `${plural(summary.steps, 'step')}, ${formatDuration(summary.durationMs)}, ${formatBytes(summary.bytes)} uncompressed`,
    ],
    ['Inputs', `${plural(summary.inputs, 'batch', 'batches')}${uncertain}`],
    [
      'End',
      summary.complete ? closed : `incomplete: ${summary.cutShort ?? 'its recorder was killed, or is still running'}`,
    ],
    ['Clock', clock],
    ['Entropy', header.entropy ?? null],
    ['Unframed', summary.unframed],
    ['Protocol', summary.protocolVersion],
    ['Prefix', summary.prefix],
    ['Server', server.build],
    [
      'Started',
      server.command === null
        ? 'not by sr-tape, so how is unknown'
        : [server.command, ...(server.args ?? [])].join(' '),
    ],
    ['Binary', server.binaryHash && `sha256 ${server.binaryHash}`],
    ['Commit', server.gitCommit],
    ...startRows(state),
    ...(summary.panics ?? []).map(({ step, place }): Row => ['Panic', `step ${step}: ${place}`]),
    ...marks.map(({ step, text }): [string, string] => ['Mark', `step ${step}: ${text}`]),
  ];
  const lines = table(rows.flatMap(([name, value]) => (value === null ? [] : [[name, printable(String(value))]])));
  const result = resultIn(annotations);
  return `${[...lines, ...(result ? ['', ...resultLines(result)] : [])].join('\n')}\n`;
}

function resultLines({ text, cause, next }: StoredResult): string[] {
  const lines = (cause ? `${text}\n${cause.text}` : text).trimEnd().split('\n');
  return [...lines, ...nextLines(next)].map(printable);
}
