import type { Reporter } from '../../base/reporter.ts';
import type { StartOptions } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import type { MarkOptions } from '../../recorder/marks/button.ts';

export interface ClientOptions extends MarkOptions, StartOptions {
  json?: boolean;
  connect: string;
  server?: string;
  replay?: string;
  quiet?: boolean;
  golden?: string;
  ticks?: number;
  interactive?: boolean;
  live?: boolean;
  log?: string;
  checklist?: string;
  checklistOut?: string;
  stats: string;
  stallTimeout?: number;
}

export interface ClientContext {
  project: Project;
  terminal: Reporter & { signal: AbortSignal; print(text: string): void };
}

/** What a player can ask for, besides inputs. */
export interface PlayerControls {
  /** The WRONG button. By default it marks the newest step. */
  press(note: string, step?: number): void;
  /** Through a recorder. A key that is no rewind's does nothing. */
  rewind?(key: string): void;
}
