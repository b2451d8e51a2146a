import type { FileSettings } from '../builds/files/run-files.ts';
import type { LogListener } from '../builds/log.ts';
import type { ShimSettings, StepReport } from '../builds/shim/channel.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { WriterTrace } from '../world/writers/trace.ts';
import type { DriveSetup, Ending } from './driver.ts';
import type { Player } from './feed.ts';
import type { Hold } from './hold.ts';
import type { Network } from './network.ts';

/** All that one run of a build is to be: its inputs, how far it goes, its conditions, and who watches it. */
export interface RunSpec
  extends Pick<ShimSettings, 'library' | 'debugging' | 'schedule'>,
    Pick<FileSettings, 'replaced'>,
    Pick<DriveSetup, 'outlastsLateInputs' | 'stallMs'> {
  script: Script;
  /** What progress calls this run. */
  purpose: string;
  reference?: Tape;
  /** Without a reference: the tape whose server's exit this run's is compared with. */
  endsLike?: Tape;
  /** By default it goes on to the end. */
  stepsAfterDivergence?: number;
  inRealTime?: boolean;
  /** In place of the options' entropy, or a new one. */
  entropy?: string;
  /** Unless it is given an entropy, its threads and its addresses are left to the system. */
  isFree?: boolean;
  /** In place of the options'. */
  network?: Network;
  /** In place of the script's inputs. Such a run is never made again, even if its stepping is lost. */
  player?: Player;
  /** In place of the order of folders that the entropy gives. With null they keep the tape's. */
  orderSeed?: string | null;
  /** More variables for the server. One with no value is not set. */
  env?: NodeJS.ProcessEnv;
  /** The run is to be a reference, so a panic that it lives on after is no failure. */
  allowsPanics?: boolean;
  /** With `--world`: the user's own binary is to run, or the traced one is to note who writes some values. */
  isUntraced?: boolean;
  trace?: WriterTrace;
  /** It is given up, with this signal's reason, if its server has not started by then. */
  startsBy?: AbortSignal;
  onReport?(step: number, report: StepReport): void;
  onLog?: LogListener;
  /** The server is left running until this resolves. */
  beforeStop?(ending: Ending | undefined): Promise<void>;
  holds?: Hold;
  /** Gets the server's time for each step. Snapshots are then not kept, since storing them would disturb the timing. */
  onUpdate?(step: number, ms: number): void;
}
