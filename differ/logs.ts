// Compares two logs statement by statement, so that a line which only one build prints hides nothing.

export interface LogDifference {
  step: number;
  /** Null where that run printed no such line. */
  expected: string | null;
  actual: string | null;
}

/** A log's lines as plain text. Their steps never go back by more than a little. */
export type Log = () => AsyncIterable<{ step: number; text: string }>;

export interface LogPair {
  expected: Log;
  actual: Log;
  /** How many steps a line may be off, where a log has only the steps on which its lines arrived. */
  slack: number;
  /** For runs that had different clocks. */
  ignoresDurations?: boolean;
}

export interface LogQuestion extends LogPair {
  /** Only steps before this one count. */
  steps: number;
  /** Whether a statement that one log lacks altogether is a difference, and not a change of the code or the level. */
  haveSameStatements: boolean;
  /** Runs that should be alike, with their lengths. What differs between them is noise. */
  alike: (LogPair & { steps: number })[];
}

interface Line {
  step: number;
  text: string;
  /** The line without its values. */
  statement: string;
  values: string[];
}

const TIMESTAMP = /^\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,:+Z-]*\]?\s*|^\s*\d+\.\d{6,9}s\s+/;
/** Ports, pointers and thread numbers differ in every run. */
const INCIDENTAL = /(?<=^LISTENING:|\d\.\d{1,3}\.\d{1,3}:|\]:)\d+|0x[\da-f]{9,}|(?<=ThreadId\(|^thread '.*' \()\d+/g;
/** These differ from build to build: a line of the source, a version, and at the start a commit's hash. */
const OF_THE_BUILD = {
  always: /(?<=\.rs:)[\d:]*\d|\bv?\d+\.\d+\.\d+(?![.\d])/g,
  atStart: /\b(?=[a-f]*\d)[\da-f]{7,40}\b/g,
};
/** A list or a map is one value, since its items can change places. */
const VALUE =
  /"(?:[^"\\]|\\.)*"|\{(?:"|-?\d)[^{}]*\}|(?<!^)\[[^\]]*\]|(?<==)(?:[{[(].*[}\])]|[^\s,}]+)|-?\w*\d[\wµ.]*/g;
/** A set or a map as Rust prints it. A struct has a space after its brace. */
const UNORDERED = /(?<=\{)(?! )[^{}]+(?=\})/g;
const DURATION = /\d[\d.]* ?(ns|µs|us|ms|s)\b/g;
const STATEMENTS_MAX = 100_000;
/** Stands for a whole statement, in place of one of its values. */
const WHOLE = -1;

function parseLine(step: number, printed: string, ignoresDurations = false): Line {
  const [text, values] = [printed.replace(TIMESTAMP, '').trim(), [] as string[]];
  const masks = [INCIDENTAL, OF_THE_BUILD.always, step === 0 && OF_THE_BUILD.atStart, ignoresDurations && DURATION];
  const masked = masks.reduce((rest: string, mask) => (mask ? rest.replace(mask, '0') : rest), text);
  const sorted = masked.replace(UNORDERED, (items) => items.split(', ').sort().join(', '));
  const statement = sorted.replace(VALUE, (value) => (values.push(value) ? '\0' : ''));
  return { step, text, statement, values };
}

async function* linesOf(log: Log, steps: number, ignoresDurations?: boolean): AsyncGenerator<Line> {
  for await (const { step, text } of log()) {
    if (step >= steps) return;
    const line = parseLine(step, text, ignoresDurations);
    if (line.text !== '') yield line;
  }
}

/** Most logs agree line for line, which takes a fraction of the time to see. */
async function agreeInOrder({ expected, actual, ignoresDurations }: LogPair, steps: number): Promise<boolean> {
  const others = actual()[Symbol.asyncIterator]();
  for await (const { step, text } of expected()) {
    if (step >= steps) break;
    const other = await others.next();
    if (other.done || other.value.step !== step) return false;
    if (other.value.text === text) continue;
    const [left, right] = [
      parseLine(step, text, ignoresDurations),
      parseLine(step, other.value.text, ignoresDurations),
    ];
    if (left.statement !== right.statement || differingValues(left, right).length > 0) return false;
  }
  const other = await others.next();
  return other.done || other.value.step >= steps;
}

async function statementsOf(log: Log, ignoresDurations: boolean | undefined): Promise<Set<string>> {
  const statements = new Set<string>();
  for await (const { statement } of linesOf(log, Number.POSITIVE_INFINITY, ignoresDurations))
    if (statements.size < STATEMENTS_MAX) statements.add(statement);
  return statements;
}

/** Pairs the lines of each statement in turn. A line with no partner on its step comes alone. */
async function* pairsOf(
  { expected, actual, slack, ignoresDurations }: LogPair,
  steps: number,
): AsyncGenerator<[Line | undefined, Line | undefined]> {
  const sources = [expected, actual].map((log) => linesOf(log, steps + slack, ignoresDurations));
  const heads: (Line | undefined)[] = await Promise.all(sources.map(async (source) => (await source.next()).value));
  // Only one side of a statement can be waiting.
  const waiting = new Map<string, { side: number; lines: Line[] }>();
  for (let now = 0; ; ) {
    const [left = Number.POSITIVE_INFINITY, right = Number.POSITIVE_INFINITY] = heads.map((line) => line?.step);
    const side = Number(right < left);
    const line = heads[side];
    for (const [statement, queue] of line?.step === now ? [] : waiting) {
      while (queue.lines[0] && (!line || queue.lines[0].step + slack < line.step)) {
        const alone = queue.lines.shift() as Line;
        if (alone.step < steps) yield queue.side === 0 ? [alone, undefined] : [undefined, alone];
      }
      if (queue.lines.length === 0) waiting.delete(statement);
    }
    if (!line) return;
    now = line.step;
    heads[side] = (await sources[side]?.next())?.value;
    const queue = waiting.get(line.statement);
    if (!queue?.lines[0]) waiting.set(line.statement, { side, lines: [line] });
    else if (queue.side === side) queue.lines.push(line);
    else if (queue.lines[0].step < steps) yield side === 0 ? [line, queue.lines.shift()] : [queue.lines.shift(), line];
  }
}

function differingValues(left: Line | undefined, right: Line | undefined): number[] {
  if (!left || !right) return [WHOLE];
  return left.values.flatMap((value, index) => (value === right.values[index] ? [] : [index]));
}

export async function firstLogDifference(question: LogQuestion): Promise<LogDifference | undefined> {
  if (await agreeInOrder(question, question.steps + question.slack)) return undefined;
  const noise = new Set<string>();
  for (const pair of question.alike) {
    for await (const [left, right] of pairsOf(pair, Math.min(pair.steps, question.steps))) {
      for (const index of noise.size < STATEMENTS_MAX ? differingValues(left, right) : [])
        noise.add(`${index} ${(left ?? right)?.statement}`);
    }
  }
  const known = question.haveSameStatements
    ? []
    : await Promise.all(
        [question.expected, question.actual].map((log) => statementsOf(log, question.ignoresDurations)),
      );
  let first: { step: number; left?: Line; right?: Line } | undefined;
  for await (const [left, right] of pairsOf(question, question.steps)) {
    const { statement } = (left ?? right) as Line;
    const step = Math.min(left?.step ?? Number.POSITIVE_INFINITY, right?.step ?? Number.POSITIVE_INFINITY);
    if (first && step > first.step + question.slack) break;
    if (noise.has(`${WHOLE} ${statement}`) || !known.every((statements) => statements.has(statement))) continue;
    if (differingValues(left, right).every((index) => noise.has(`${index} ${statement}`))) continue;
    if (!first || step < first.step) first = { step, left, right };
    // Each run printed a line that the other did not, as with "state Idle" and "state Alert".
    else if (step === first.step && !(left && right))
      first = { step, left: first.left ?? left, right: first.right ?? right };
  }
  return first && { step: first.step, expected: first.left?.text ?? null, actual: first.right?.text ?? null };
}
