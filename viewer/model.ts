// What the page is sent. It is plain JSON, and every value from the wire is already text.

import type { Section } from '../corpus/pull-request/sections.ts';

export interface TapeCard {
  /** What the page asks for it by. */
  id: string;
  name: string | null;
  build: string;
  createdAt: string;
  steps: number;
  /** For a run: the tape or file that it replayed, and the run that was kept with it. */
  source: string | null;
  comparedWith: string | null;
  verdict: string | null;
  /** Damaged, incomplete or still being recorded. */
  state: string | null;
}

export type Range = [first: number, last: number];

/** A stored result, as far as the page shows it. */
export interface Story {
  verdict: string;
  text: string;
  next: string[];
  firstDivergence: { step: number } | null;
  hiddenDivergence: { step: number } | null;
  worldDivergence?: { step: number; path: string; quotes: Quote[] };
  failedAt: number | null;
  breaches: { step: number; text: string }[];
  cause: {
    kind: string;
    text: string;
    quotes: Quote[];
  } | null;
}

export interface Quote {
  title: string;
  lines: { number: number; text: string; isGuilty: boolean }[];
}

export interface Notice {
  text: string;
  /** The id of a run whose verdict it points to. */
  run?: string;
}

export interface Overview {
  /** One tape, or the expected and the actual run. */
  sides: string[];
  steps: number;
  story: Story | null;
  notices: Notice[];
  /** Where to open, if that is known without comparing. */
  focusStep: number | null;
  /** The steps that an offline file has, in order. */
  keptSteps: number[] | null;
}

export interface Timeline {
  /** What is still being worked out, if anything. */
  pending: string | null;
  /** Why that stopped early. */
  problem: string | null;
  /** How many steps have been compared. */
  compared: number;
  ranges: Range[];
  /** A path that differs at the first divergence. */
  firstPath: string | null;
  marks: { step: number; text: string }[];
  findings: { step: number; side: number; severity: string; text: string }[];
}

export interface Cell {
  text: string;
  /** All the digits of a finite number. A float's always have an exponent. */
  exact?: string;
}

/** One field or item, on every side. */
export interface TreeNode {
  label: string;
  /** As reports print it. */
  path: string;
  /** Null for a side that lacks it. */
  cells: (Cell | null)[];
  /** How many changes it holds. */
  changes: number;
  /** Its position on each side, if its list is reordered and those differ. */
  places?: number[];
  children?: TreeNode[];
}

export interface StepChange {
  segments: string[];
  path: string;
  kind: string;
  expected?: string;
  actual?: string;
}

export interface Placed {
  x: number;
  y: number;
  kind: string;
  differs: boolean;
  /** Its position in a reordered list, if the other side has it at another. */
  place?: number;
}

export interface MapData {
  tiles: (Placed & { isPeripheral: boolean })[];
  entities: (Placed & { id: string; observation: string })[];
}

export interface StepSide {
  tick: string | null;
  /** Null for a snapshot without the profile's map fields. */
  map: MapData | null;
}

export interface StepView {
  step: number;
  /** Null for a side that has ended. */
  sides: (StepSide | null)[];
  changes: StepChange[];
  omittedChanges: number;
  inputs: { step: number; text: string }[];
  /** Why the step is not shown as the verdict saw it. */
  caveat: string | null;
}

export interface WorldView {
  /** Null on a step that has no world. */
  tree: TreeNode | null;
  /** For each side: the entities that its snapshot does not show. */
  unseen: MapData['entities'][];
  unread: string[];
}

/** One marker, with the bytes that belong to it alone. In `hex`, "…" stands for bytes that are left out. */
export type ByteCell = [offset: number, hex: string, marker: string, meaning: string, overlapZone: string];

export type ByteRow = [depth: number, differs: boolean, cells: (ByteCell | null)[]];

/** The lines of each side's log on one step. */
export interface LogRow {
  step: number;
  sides: LogLine[][];
}

export interface LogLine {
  text: string;
  /** The verdict names it as the hidden divergence. */
  isNamed?: boolean;
}

export interface History {
  path: string;
  points: { step: number; cells: TreeNode['cells']; changes: number }[];
}

export interface SuitePage {
  title: string;
  ok: boolean;
  /** For a pull request. */
  summary: Section[];
  changes: { text: string; files: string[] }[];
  /** `page` is a file in the same folder. */
  tapes: { file: string; outcome: string; where: string; page: string | null; report: string }[];
  notes: string;
}

export interface HuntPage {
  title: string;
  findings: { kind: string; text: string; command: string; position: number[] | null }[];
  /** Each tile that was seen or played, as x, y, floor and steps played there; -1 steps for one that blocks. */
  tiles: [x: number, y: number, z: number, steps: number][];
  rooms: { name: string; from: [number, number]; to: [number, number] }[];
  report: string;
}
