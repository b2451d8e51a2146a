import { addAbortListener } from 'node:events';
import { type Address, formatAddress, GAME_PORT, LOOPBACK, parseAddress } from '../base/address.ts';
import { messageOf, SrTapeError } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { leadsTo, listenOn } from '../base/sockets.ts';
import type { Build } from '../builds/build.ts';
import { PlayedBuild } from '../builds/played.ts';
import type { StartOptions } from '../builds/resolver.ts';
import { invariantsOf } from '../config/invariants.ts';
import type { Project } from '../config/project.ts';
import type { GateMode } from '../proxy/gate.ts';
import { exportTape } from '../store/care/share.ts';
import type { ServerOrigin, TapeSummary } from '../store/metadata.ts';
import { checkedName } from '../store/names.ts';
import { checkOutputs } from '../store/outputs.ts';
import type { Finding } from '../wire/findings.ts';
import type { FreshOptions } from './fresh-servers.ts';
import { Recorder } from './recorder.ts';
import type { Recording } from './recording.ts';
import type { Upstreams } from './upstream.ts';

export interface RecordOptions extends StartOptions, FreshOptions {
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
  /** Called with each tape as it ends, or with why a connection had none. */
  onTape?(outcome: RecordedTape | Error): void;
}

export interface RecordedTape extends TapeSummary {
  id: string;
  name: string | null;
  server: ServerOrigin;
  entropy: string | null;
  /** For a resumed tape: where it comes from, the last step that it took from there, and the first that differs. */
  source: string | null;
  resumedAfter: number | null;
  divergedAt: number | null;
  findings: Finding[];
  /** The `.srtape` that was written. */
  file: string | null;
  /** Why the tape ends before its connection did, or why its file is missing. */
  failure: string | null;
}

/** Starts the proxy. When `finished` resolves, every tape is sealed and no server is left. */
export async function startRecording<Servers extends Upstreams>(
  project: Project,
  options: RecordOptions,
  openServers: (played: PlayedBuild) => Promise<Servers>,
): Promise<{ recorder: Recorder; servers: Servers; finished: Promise<void> }> {
  const { store, profile, reporter } = project;
  const name = checkedName(options.name) ?? null;
  if ((options.upstream === undefined) === (options.server === undefined)) {
    throw new SrTapeError(
      'bad-flag',
      'Give either --upstream host:port of a running server, or --server <build> to start one.',
    );
  }
  await store.prepare();
  const text = options.server ?? formatAddress(parseAddress(options.upstream ?? '', '--upstream'));
  const played = await PlayedBuild.open(project, text, options);
  let opened: Servers | undefined;
  const release = async (): Promise<void> => {
    await using _played = played;
    await opened?.[Symbol.asyncDispose]();
  };
  try {
    const listen = await listenAddress(options.listen, played.build, reporter.warn);
    // The first server can take long to be ready, and a port that is in use is not to be found only then.
    (await listenOn(listen, (socket) => socket.destroy())).close();
    const servers = await openServers(played);
    opened = servers;
    let exported = 0;
    const onEnd = async (outcome: Recording | Error): Promise<void> => {
      const tape =
        outcome instanceof Error
          ? outcome
          : await finishTape(outcome, project, { ...options, out: numbered(options.out, ++exported) });
      options.onTape?.(tape);
    };
    const recorder = await Recorder.start({
      listen,
      store,
      profile,
      name,
      startUpstream: (client) => servers.next(client),
      onEnd,
      warn: reporter.warn,
      invariants: invariantsOf(project),
      gate: options.gate ?? 'window',
      once: options.once ?? false,
    });
    if (reporter.signal) addAbortListener(reporter.signal, () => void recorder.stop());
    return { recorder, servers, finished: recorder.done.finally(release) };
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
  { header, summary, findings, failure, writer, past }: Recording,
  project: Project,
  options: RecordOptions,
): Promise<RecordedTape> {
  const { id, name, server, entropy = null, source, resumedAfter = null } = header;
  const tape: RecordedTape = {
    id,
    name,
    ...summary,
    server,
    entropy,
    source,
    resumedAfter,
    divergedAt: past?.divergedAt ?? null,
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
    // A numbered name can be that of the tape which is resumed.
    await checkOutputs([], options, true);
    if (options.out !== undefined) tape.file = (await exportTape(project, id, options.out)).out;
  } catch (error) {
    tape.failure ??= messageOf(error).replace(/\.$/, '');
  }
  return tape;
}
