// What the page is sent. It is plain JSON, and every value from the wire is already text.

export interface TapeCard {
  /** What the page asks for it by. */
  id: string;
  name: string | null;
  build: string;
  createdAt: string;
  steps: number;
  /** For a run: the tape or file that it replayed. */
  source: string | null;
}

export interface Overview {
  /** One tape, or the expected and the actual run. */
  sides: TapeCard[];
  /** The steps that can be shown. An offline file has only some. */
  firstStep: number;
  lastStep: number;
  /** An offline file's verdict, and where it opens. */
  verdict?: string;
  /** What the steps cannot show, such as a crash and the server's last output. */
  explanation?: { reason: string; output: string[] };
  focusStep?: number;
}

export interface Timeline {
  /** What is still being worked out, if anything. */
  pending: string | null;
  /** How many steps have been compared. */
  compared: number;
  /** The number of inputs in each of some equal stretches of the steps that can be shown. */
  inputBins: number[];
  marks: { step: number; text: string }[];
  findings: { step: number; severity: string; text: string }[];
  ranges: [first: number, last: number][];
}

export interface TreeNode {
  label: string;
  /** As reports print it. */
  path: string;
  text?: string;
  children?: TreeNode[];
}

export interface StepChange {
  segments: string[];
  path: string;
  kind: string;
  expected?: string;
  actual?: string;
}

export interface MapData {
  tiles: { x: number; y: number; kind: string; isPeripheral: boolean; differs: boolean }[];
  entities: { id: string; x: number; y: number; kind: string; observation: string; differs: boolean }[];
}

export interface StepSide {
  tick: string | null;
  /** Null for a snapshot without the game's usual fields. */
  map: MapData | null;
}

export interface StepView {
  step: number;
  /** Null for a side that has ended. */
  sides: (StepSide | null)[];
  changes: StepChange[];
  omittedChanges: number;
  inputs: { step: number; text: string }[];
}

/** One marker with the bytes that belong to it alone. */
export type ByteRow = [
  offset: number,
  hex: string,
  depth: number,
  marker: string,
  meaning: string,
  overlapZone: string,
];

export interface History {
  steps: number[];
  /** For each side, the value at each step as text; null where it is absent. */
  sides: (string | null)[][];
}
