import { hasCode, messageOf } from '../../base/error.ts';
import { SILENT } from '../../base/reporter.ts';
import { connectTo } from '../../base/sockets.ts';
import { plural } from '../../base/units.ts';
import type { Build } from '../../builds/build.ts';
import { DID_NOT_START, launch, type Server } from '../../builds/launch.ts';
import type { Project } from '../../config/project.ts';
import { Driver } from '../../replayer/driver.ts';
import { NETWORKS } from '../../replayer/network.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { NO_NETWORK, Runner } from '../../replayer/runner.ts';
import { describeExit } from '../../store/note.ts';
import { Script } from '../../store/script.ts';
import { checkNetwork } from '../../verdict/network.ts';
import { field, isNumber, items, numberOf, word } from '../../wire/access.ts';
import { encodeBatch, inputOf } from '../../wire/jsonl.ts';
import { decodeSnapshot, type Profile } from '../../wire/profile.ts';
import type { Value } from '../../wire/value.ts';

export const SMOKE_LIMIT_MS = 5000;
const SILENT_TICKS = 10;
const NETWORK_STEPS = 12;
const MOVES = ['MoveNorth', 'MoveEast', 'MoveSouth', 'MoveWest'];
const NETWORK_CHECKS = { split: 'takes inputs that arrive in pieces', full: 'keeps its stream whole on a full socket' };

export interface SmokeResult {
  ok: boolean;
  /** In order, up to the first that nothing can follow. `problem` is null for one that passed. */
  checks: { name: string; problem: string | null }[];
  stderr: string[];
}

type Note = (name: string, problem: string | false | undefined) => boolean;

/** Starts a build as a process, and checks that it serves a client and ends with it. */
export async function smoke(build: Build, project: Project, network?: RunOptions['network']): Promise<SmokeResult> {
  const [{ profile }, { signal }] = [project, project.reporter];
  const checks: SmokeResult['checks'] = [];
  const note: Note = (name, problem) => checks.push({ name, problem: problem || null }) > 0 && !problem;
  const server = await launch(build, { signal }).catch((error: unknown) => {
    if (!hasCode(error, ...DID_NOT_START)) throw error;
    note('prints LISTENING:{port}', messageOf(error));
  });
  if (!server) return { ok: false, checks, stderr: [] };
  try {
    if (build.kind === 'process') note('prints LISTENING:{port}', undefined);
    if ((await converse(server, profile, note)) && build.kind === 'process') {
      const exit = await server.stop(SMOKE_LIMIT_MS);
      note(
        'exits cleanly after the disconnect',
        exit ? exit.code !== 0 && `it ${describeExit(exit)}` : 'it is still running after 5 s',
      );
    }
  } finally {
    await server.stop(0);
  }
  signal?.throwIfAborted();
  const passes = checks.every(({ problem }) => problem === null);
  const inNetwork = passes ? await checkNetworks(build, project, network, note) : undefined;
  const ok = checks.every(({ problem }) => problem === null);
  return { ok, checks, stderr: ok ? [] : (inNetwork ?? server.tail()) };
}

/** Gives the end of a failed server's stderr. Without the shim nothing is checked, unless a network was asked for. */
async function checkNetworks(
  build: Build,
  project: Project,
  only: RunOptions['network'],
  note: Note,
): Promise<string[]> {
  const { profile, reporter } = project;
  if (!only && (build.kind !== 'process' || build.speaksStepChannel)) return [];
  const batches = Array.from({ length: NETWORK_STEPS }, (_, tick) =>
    encodeBatch([inputOf(tick, MOVES[tick % MOVES.length] as string, profile)], profile),
  );
  const quiet = { ...project, reporter: { ...SILENT, signal: reporter.signal } };
  await using runner = new Runner(build, quiet, { pace: 'step', storesNoRuns: true }, undefined);
  const stderr: string[] = [];
  try {
    for (const network of only ? [only] : NETWORKS) {
      const { failed } = await checkNetwork(runner, Script.ofBatches('smoke', batches), network);
      const problem = failed?.fault?.description ?? `its snapshot of step ${failed?.divergedAt} is another`;
      note(NETWORK_CHECKS[network], failed && `${problem} (--network ${network})`);
      stderr.push(...(failed?.fault?.failure?.stderr ?? []));
    }
  } catch (error) {
    if (only || !hasCode(error, NO_NETWORK, 'cannot-step')) throw error;
    reporter.warn('Inputs in pieces and a full socket were not tried, since the server does not run under the shim.');
  }
  return stderr;
}

async function converse(server: Server, profile: Profile, note: Note): Promise<boolean> {
  const payloads: Buffer[] = [];
  const first = { index: 0, payload: encodeBatch([inputOf(0, 'MoveNorth', profile)], profile) };
  const feed = { take: (step: number) => ({ step, inputs: step === 0 ? [first] : [], gapMs: 0 }) };
  const socket = await connectTo(server.address);
  const setup = { feed, profile, steps: 1 + SILENT_TICKS, stallMs: SMOKE_LIMIT_MS };
  const ending = await new Driver(socket, {
    ...setup,
    observer: { snapshot: (_, payload) => void payloads.push(payload) },
  }).done;
  socket.unref();
  const how =
    'reason' in ending
      ? ending.reason
      : ending.kind === 'closed'
        ? 'it closed the connection'
        : 'nothing came for 5 s, as when a read blocks';
  const [payload] = payloads;
  if (!note('sends a snapshot', !payload && how) || !payload) return false;
  checkSnapshot(payload, profile, note);
  const problem = ending.kind !== 'finished' && `after ${plural(payloads.length, 'snapshot')}, ${how}`;
  return note(`sends ${SILENT_TICKS} more while the client is silent`, problem);
}

function checkSnapshot(payload: Buffer, profile: Profile, note: Note): void {
  let snapshot: Value;
  try {
    snapshot = decodeSnapshot(payload, profile);
  } catch (error) {
    note('the snapshot decodes', messageOf(error));
    return;
  }
  const [version, tick] = [field(snapshot, profile.fieldNames.version), field(snapshot, profile.fieldNames.tick)];
  const player = items(field(snapshot, 'entities')).find((entity) => field(entity, 'kind') === 'Player');
  const position = [field(player, 'x'), field(player, 'y')];
  note(
    `its version is ${profile.version}`,
    version !== profile.version && `it is ${word(version)}. If that is right, set profile.version`,
  );
  note('its tick is 0 or 1', tick !== 0 && tick !== 1 && `it is ${word(tick)}`);
  const isPlaced = position.every((coordinate) => isNumber(coordinate) && numberOf(coordinate) > 0);
  note(
    'it has a player at a positive position',
    !player ? 'no entity is of kind Player' : !isPlaced && `the player is at (${position.map(word)})`,
  );
}

export function formatSmoke({ ok, checks, stderr }: SmokeResult, build: string): string {
  const lines = checks.map(({ name, problem }) =>
    problem === null ? `  ok    ${name}` : `  FAIL  ${name}: ${problem}`,
  );
  return `${[`${ok ? 'passed' : 'failed'}: ${build}`, ...lines, ...stderr.map((line) => `  | ${line}`)].join('\n')}\n`;
}
