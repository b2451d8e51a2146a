export interface Limits {
  frameBytesMax: number;
  depthMax: number;
}

export const DEFAULT_LIMITS: Limits = { frameBytesMax: 16 * 1024 * 1024, depthMax: 128 };

/** How far the config can raise them. Readers recurse, and a tape's block must hold a whole frame. */
export const HIGHEST_LIMITS: Limits = { frameBytesMax: 128 * 1024 * 1024, depthMax: 512 };
