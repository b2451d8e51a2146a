import type { Server } from '../builds/launch.ts';
import type { HeldServer } from '../recorder/upstream.ts';

/** Has a run that reaches its end leave its server there, connected, so that live play can go on. */
export interface Hold {
  /** How long a step takes in live play. The run's tape gives each step as much time. */
  stepUs: number;
  /** Gets each snapshot, with its prefix, of a run in real time. Nothing makes such a server wait at the end. */
  onUnheldFrame(frame: Buffer): void;
  /** The server is the caller's to stop from then on. */
  onHeld(held: HeldRun): void;
}

export interface HeldRun extends Omit<HeldServer, 'beginning'> {
  server: Server;
}
