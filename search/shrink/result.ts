import type { StepInputs } from '../../verdict/result.ts';

export interface ShrinkResult {
  /** The JSONL file that was written. */
  out: string;
  /** What every kept candidate had to show. */
  fault: string;
  before: { inputs: number; steps: number };
  after: { inputs: number; steps: number };
  inputs: StepInputs[];
  /** How many candidates were tried. */
  tries: number;
  /** False after an interrupt: the file then holds the best result so far. */
  isMinimal: boolean;
  /** The written file was read back, and showed the fault again. */
  verified: boolean;
}
