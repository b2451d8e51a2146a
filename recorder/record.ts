import { addAbortListener } from 'node:events';
import { type Address, formatAddress, GAME_PORT, LOOPBACK, parseAddress } from '../base/address.ts';
import { messageOf, SrTapeError } from '../base/error.ts';
import { type Warn, withoutRepeats } from '../base/reporter.ts';
import { leadsTo } from '../base/sockets.ts';
import { printable } from '../base/wording.ts';
import { type Build, runningBuild } from '../builds/build.ts';
import { newEntropy } from '../builds/entropy.ts';
import { saveSettingsOf } from '../builds/files/saves.ts';
import { launch, type Server } from '../builds/launch.ts';
import { BuildResolver, type StartOptions } from '../builds/resolver.ts';
import { launchWithShim } from '../builds/shim/launch.ts';
import { invariantsOf } from '../config/invariants.ts';
import type { Project } from '../config/project.ts';
import type { GateMode } from '../proxy/gate.ts';
import { exportTape } from '../store/care/share.ts';
import type { ServerOrigin, TapeSummary } from '../store/metadata.ts';
import { checkedName } from '../store/names.ts';
import type { Finding } from '../wire/findings.ts';
import { Recorder } from './recorder.ts';
import type { Recording } from './recording.ts';

export interface RecordOptions extends StartOptions {
  /** `[host:]port`. By default the game's own port, 9876, on loopback. */
  listen?: string;
  /** `host:port` of a running server. Give this or `server`. */
  upstream?: string;
  /** A build, started anew for each connection. */
  server?: string;
  name?: string;
  /** Stops after the first connection. */
  once?: boolean;
  /** Also writes each tape as a `.srtape`: to this path, and from the second on with `-2`, `-3` in its name. */
  out?: string;
  /** For a server without the shim. */
  gate?: GateMode;
  /** False starts the server as it is. The tape then has no clock. */
  shim?: boolean;
  /** What the server's randomness is served from. By default each connection draws its own. */
  entropy?: string;
  /** Called as each connection ends, with its tape or with why it had none. */
  onTape?(outcome: RecordedTape | Error): void;
}

export interface RecordedTape extends TapeSummary {
  id: string;
  name: string | null;
  server: ServerOrigin;
  entropy: string | null;
  findings: Finding[];
  /** The `.srtape` that was written. */
  file: string | null;
  /** Why the tape ends before its connection did, or why its file is missing. */
  failure: string | null;
}

/** Starts the proxy. When `finished` resolves, every tape is sealed and no server is left. */
export async function startRecording(
  project: Project,
  options: RecordOptions,
): Promise<{ recorder: Recorder; finished: Promise<void> }> {
  const { store, profile, reporter } = project;
  const name = checkedName(options.name) ?? null;
  if ((options.upstream === undefined) === (options.server === undefined)) {
    throw new SrTapeError(
      'bad-flag',
      'Give either --upstream host:port of a running server, or --server <build> to start one.',
    );
  }
  await store.prepare();
  const resolver = new BuildResolver(project, options);
  let firstServer: Server | undefined;
  const release = async (): Promise<void> => {
    await firstServer?.stop(0);
    await resolver[Symbol.asyncDispose]();
  };
  try {
    const build =
      options.server === undefined
        ? runningBuild(parseAddress(options.upstream ?? '', '--upstream'))
        : await resolver.resolve(options.server);
    const listen = await listenAddress(options.listen, build, reporter.warn);
    const warnOnce = withoutRepeats(reporter.warn);
    if (build.kind === 'process' && build.revision)
      reporter.warn(
        `${build.origin.build} runs in a temporary checkout. Your folders of saves are linked there, and any other file that it writes there will be gone.`,
      );
    const start = async (): Promise<Server> => {
      const live = { isLive: true, saves: saveSettingsOf(project), signal: reporter.signal, warn: reporter.warn };
      if (options.shim === false) return launch(build, { ...live, isBare: true });
      const settings = { entropy: options.entropy ?? newEntropy(), prefix: profile.prefix };
      const server = await launchWithShim(build, { mode: 'record', ...settings }, live);
      if (server.shimMissing) warnOnce(`The tape will have no clock: ${printable(server.shimMissing)}.`);
      else if (server.supervisorMissing)
        warnOnce(`The tape will have only the saves that the config names: ${printable(server.supervisorMissing)}.`);
      return server;
    };
    // The first server starts now, so that a broken build is reported before anyone plays.
    firstServer = await start();
    const startUpstream = async (): Promise<Server> => {
      const ready = firstServer;
      firstServer = undefined;
      return ready ?? start();
    };
    let exported = 0;
    const onEnd = async (outcome: Recording | Error): Promise<void> => {
      const tape =
        outcome instanceof Error ? outcome : await finishTape(outcome, project, numbered(options.out, ++exported));
      options.onTape?.(tape);
    };
    const setup = { listen, store, profile, name, startUpstream, onEnd, warn: reporter.warn };
    const recorder = await Recorder.start({
      ...setup,
      invariants: invariantsOf(project),
      gate: options.gate ?? 'window',
      once: options.once ?? false,
    });
    if (reporter.signal) addAbortListener(reporter.signal, () => void recorder.stop());
    return { recorder, finished: recorder.done.finally(release) };
  } catch (error) {
    await release();
    throw error;
  }
}

async function listenAddress(text: string | undefined, build: Build, warn: Warn): Promise<Address> {
  const upstream = build.kind === 'running' ? build.address : undefined;
  const address = text === undefined ? { host: LOOPBACK, port: GAME_PORT } : parseAddress(text, '--listen');
  if (!upstream || !(await leadsTo(upstream, address))) return address;
  if (text !== undefined) {
    throw new SrTapeError(
      'upstream-loop',
      `--listen and --upstream are both ${formatAddress(upstream)}. Give --listen another port.`,
    );
  }
  warn(`The server has port ${GAME_PORT}, so point the client at port ${GAME_PORT + 1}.`);
  return { ...address, port: GAME_PORT + 1 };
}

function numbered(path: string | undefined, number: number): string | undefined {
  return number === 1 ? path : path?.replace(/(\.srtape)?$/i, `-${number}$1`);
}

async function finishTape(
  { header, summary, findings, failure, writer }: Recording,
  project: Project,
  out: string | undefined,
): Promise<RecordedTape> {
  const { id, name, server, entropy = null } = header;
  const tape: RecordedTape = {
    id,
    name,
    ...summary,
    server,
    entropy,
    findings: findings.list(),
    file: null,
    failure: failure ?? null,
  };
  try {
    if (writer.failure) {
      // The recording's own counts include what the store never took.
      await using stored = await project.store.open(id).catch(() => undefined);
      Object.assign(tape, stored?.summary);
    }
    if (out !== undefined) tape.file = (await exportTape(project, id, out)).out;
  } catch (error) {
    tape.failure ??= messageOf(error).replace(/\.$/, '');
  }
  return tape;
}
