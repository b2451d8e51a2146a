import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { Reading } from '../../verdict/reading.ts';
import { next, ROWS } from '../../verdict/table.ts';
import { TIMING_ROWS } from '../../verdict/timing/table.ts';

const STEPS = 100;
const QUESTION = {
  reference: 'tape',
  steps: STEPS,
  runs: 1,
  first: false,
  canRestart: true,
  canRestartGood: true,
  mustStep: false,
  inSearch: false,
  isRecordedBuild: false,
};

/**
 * A server's part in one run is `{ at, way, late, fails, failsAt }`: from step `at` on it gives other snapshots, the
 * same ones for the same `way`. The rest of the object goes into the observation.
 */
function observe(behaviour, experiment, { question, runs }, pace) {
  const { at = Infinity, way = 0, late = [], fails, failsAt = 50, ...rest } = behaviour;
  const diverges = question.reference === 'none' ? Infinity : at;
  const wanted = Math.min(STEPS, experiment.steps, diverges + 1 + (experiment.stepsAfterDivergence ?? Infinity));
  const fault = fails && failsAt < wanted ? { kind: fails, reason: 'It broke off.' } : undefined;
  const steps = fault ? failsAt : wanted;
  const differsFrom = new Map();
  for (const other of played(experiment.kind === 'silence' ? [] : runs).filter(
    (run) => run.experiment.round === experiment.round,
  )) {
    const step = at === other.at && way === other.way ? Infinity : Math.min(at, other.at);
    if (step < Math.min(steps, other.steps)) differsFrom.set(other, step);
  }
  const isRealTime = pace === 'realtime' || experiment.kind === 'realtime' || experiment.round.inRealTime;
  return {
    ...{ at, way, experiment, steps, fault, differsFrom, ranUnprompted: false, differsAtStart: false },
    ...{ pace: isRealTime ? 'realtime' : 'step', late: isRealTime ? late : [], possibleMoves: [], possibleDelays: [] },
    divergedAt: diverges < steps ? diverges : undefined,
    ...rest,
    ...(isRealTime && { clock: 'real' }),
  };
}

const played = (runs) => runs.filter(({ experiment }) => experiment.kind !== 'silence');

/** The whole loop against a scripted server. A list gives one behaviour a run, and its last from then on. */
function decide(
  server,
  {
    pace = 'step',
    waits = false,
    silent = waits ? { fails: 'stalled', failsAt: 1 } : {},
    clock = 'real',
    good = ['recorded', 'identical'],
    extra,
    withLateThread,
    ...asked
  } = {},
) {
  const evidence = { question: { ...QUESTION, ...asked }, runs: [], good: [] };
  const rows = [];
  while (rows.length < 400) {
    const [outcome, seen] = [next(evidence), new Reading(evidence)];
    const row = ROWS.find(({ apply }) => apply(seen));
    rows.push(row, row === ROWS[2] && TIMING_ROWS.find(({ apply }) => apply(seen)));
    if ('verdict' in outcome) return { ...outcome, rows, runs: played(evidence.runs) };
    if (outcome.kind === 'good') evidence.good.push({ verdict: good[evidence.good.length] });
    else if (outcome.kind === 'extra')
      Object.assign(evidence, extra(evidence, outcome), { question: { ...evidence.question, hasSpareTime: false } });
    else if (outcome.kind === 'late') {
      evidence.question.triesLateThreads = undefined;
      if (withLateThread)
        evidence.runs.push(observe({ clock, ...withLateThread }, outcome.runs[0].experiment, evidence, pace));
    } else if (outcome.kind === 'silence') evidence.runs.push(observe(silent, outcome, evidence, pace));
    else {
      const behaviour = Array.isArray(server)
        ? (server[played(evidence.runs).length] ?? server.at(-1))
        : server(outcome);
      evidence.runs.push(observe({ clock, ...behaviour }, outcome, evidence, pace));
    }
  }
  throw new Error('It does not end.');
}

const [PASS, DIVERGE, CRASH, STALL] = [{}, { at: 20 }, { fails: 'crashed' }, { fails: 'stalled' }];
const LATE = { at: 20, late: [18] };
const MOVE = [{ input: 3, step: 21 }];
const UNCERTAIN = { at: 20, possibleMoves: [MOVE] };
const AFTER_INPUT = { possibleDelays: [MOVE] };
const QUIT_LATE = { endsInDoubt: true, late: [STEPS], wentPast: { kind: 'quit' } };
const SILENT_AT_END = { endsInDoubt: true, fault: { kind: 'stalled' } };
const SLOW = { lateEntropies: ['own+3.1.5000'] };
const REAL = { pace: 'realtime' };
const GUESSED = { clock: 'guessed' };
const EXACT = { clock: 'exact', tapeEntropy: 'own' };
const CONTROL = { ...DIVERGE, entropy: 'new', asControl: { reasonCode: 'recorded-binary' } };
const misplaced = ({ moves, round }) => (moves || round.moves.length > 0 ? PASS : UNCERTAIN);
const clocked = ({ kind, round }) => (kind === 'realtime' || round.inRealTime ? PASS : DIVERGE);
const undecided = (reasonCode) => ({ verdict: 'inconclusive', reasonCode });

const withExtra = (...behaviours) => ({
  clock: 'exact',
  hasSpareTime: true,
  extra(evidence, { agreed: [{ experiment }] }) {
    for (const one of behaviours) evidence.runs.push(observe({ clock: 'exact', ...one }, experiment, evidence, 'step'));
  },
});

// A row that is met, the server, the question, the verdict and the number of runs.
const CASES = [
  [ROWS[6], [SLOW], { ...EXACT, triesLateThreads: 'any' }, { verdict: 'identical' }, 1],
  [ROWS[6], [SLOW], { ...EXACT, triesLateThreads: 'any', withLateThread: DIVERGE }, { verdict: 'nondeterministic' }, 2],
  [
    ROWS[6],
    [{ ...SLOW, ...DIVERGE }],
    { ...EXACT, triesLateThreads: 'failures', withLateThread: PASS },
    { verdict: 'nondeterministic' },
    6,
  ],
  [ROWS[0], [PASS], { obstacle: { reasonCode: 'unframed', reason: 'Lost.' } }, undecided('unframed'), 0],
  [ROWS[0], [PASS], { reference: 'good' }, { verdict: 'identical' }, 1],
  [ROWS[0], [DIVERGE], { reference: 'good', good: ['recorded', 'diverged'] }, undecided('good-unsound'), 6],
  [ROWS[0], [{ ...CRASH, missingSave: { reasonCode: 'missing-save' } }], {}, undecided('missing-save'), 1],
  [
    ROWS[1],
    [CRASH, PASS],
    {},
    { verdict: 'crashed', failedRuns: 1, reason: 'It broke off. It crashed in 1 of 5 runs.' },
    5,
  ],
  [ROWS[1], [{ ...DIVERGE, ...CRASH }], REAL, { verdict: 'crashed', failedRuns: 2 }, 2],
  [ROWS[0], [{ fails: 'unframed' }], {}, undecided('unframed'), 1],
  [
    ROWS[2],
    ({ kind, round }) => (kind === 'realtime' || round.inRealTime ? PASS : { ...STALL, failsAt: 1 }),
    { clock: 'exact' },
    { verdict: 'identical' },
    5,
  ],
  [ROWS[3], [STALL], {}, { verdict: 'stalled', failedRuns: 2 }, 2],
  [TIMING_ROWS[0], [LATE], { ...REAL, waits: true }, { verdict: 'diverged' }, 2],
  [TIMING_ROWS[1], misplaced, {}, { verdict: 'identical', run: { experiment: { round: { moves: MOVE } } } }, 11],
  [TIMING_ROWS[2], clocked, {}, { verdict: 'identical', run: { pace: 'realtime' } }, 8],
  [TIMING_ROWS[2], clocked, { mustStep: true }, undecided('stepping-disturbs'), 7],
  [
    TIMING_ROWS[3],
    ({ kind, round }) => (round.inRealTime ? PASS : kind === 'clock' ? { at: 8 } : DIVERGE),
    GUESSED,
    { verdict: 'identical' },
    7,
  ],
  [TIMING_ROWS[3], ({ kind }) => (kind === 'clock' ? { at: 8 } : DIVERGE), GUESSED, undecided('no-clock'), 8],
  [TIMING_ROWS[4], [DIVERGE, AFTER_INPUT], REAL, { verdict: 'nondeterministic' }, 4],
  [TIMING_ROWS[4], [DIVERGE, AFTER_INPUT, AFTER_INPUT, DIVERGE], REAL, undecided('late-inputs'), 4],
  [ROWS[4], [DIVERGE, STALL, PASS], {}, { verdict: 'nondeterministic', step: 20 }, 2],
  [TIMING_ROWS[6], [UNCERTAIN], { ...REAL, canRestart: false }, undecided('uncertain-inputs'), 1],
  [
    ROWS[7],
    [{ at: 0, differsAtStart: true }],
    { ...REAL, startAdvice: 'Try a flag.' },
    undecided('different-start'),
    2,
  ],
  [ROWS[7], ({ entropy }) => (entropy === 'own' ? PASS : CONTROL), EXACT, { verdict: 'nondeterministic' }, 6],
  [ROWS[7], ({ entropy = 'new' }) => ({ ...CONTROL, entropy }), EXACT, undecided('recorded-binary'), 6],
  [ROWS[8], [{ wentPast: { kind: 'quit' } }], EXACT, { verdict: 'diverged' }, 5],
  [ROWS[8], [DIVERGE], { ...REAL, reference: 'good' }, { verdict: 'diverged' }, 2],
  [ROWS[8], [DIVERGE], {}, { verdict: 'diverged', run: { steps: STEPS } }, 6],
  [TIMING_ROWS[7], [LATE], REAL, undecided('late-inputs'), 8],
  [ROWS[5], [STALL, LATE, PASS], REAL, { verdict: 'identical' }, 3],
  [TIMING_ROWS[5], [DIVERGE, DIVERGE, { at: 4 }], {}, { verdict: 'nondeterministic', step: 4 }, 3],
  [ROWS[9], [PASS], {}, { verdict: 'identical' }, 1],
  [ROWS[4], [PASS], withExtra(PASS, DIVERGE), { verdict: 'nondeterministic', step: 20 }, 3],
  [ROWS[1], [PASS], withExtra(CRASH), { verdict: 'crashed', failedRuns: 1 }, 5],
  [ROWS[3], [PASS], withExtra(...Array(2).fill({ ...STALL, failsAt: 2 })), { verdict: 'stalled' }, 3],
  [ROWS[9], [PASS], { ...withExtra(PASS, PASS), reference: 'none' }, { verdict: 'recorded' }, 3],
  [ROWS[9], [PASS], { ...withExtra(DIVERGE), ...REAL }, { verdict: 'identical' }, 1],
  [
    ROWS[7],
    [PASS],
    { hasSpareTime: true, extra: () => ({ besideOthers: { isOften: false } }) },
    undecided('seen-once'),
    1,
  ],
  [ROWS[9], [PASS], { reference: 'none', isForUpdate: true }, { verdict: 'recorded' }, 5],
  [ROWS[4], [{ wentPast: { kind: 'quit' } }, PASS], EXACT, { verdict: 'nondeterministic' }, 2],
  [ROWS[5], [QUIT_LATE, QUIT_LATE, PASS], REAL, { verdict: 'identical' }, 3],
  [ROWS[8], [QUIT_LATE, { wentPast: { kind: 'quit' } }], REAL, { verdict: 'diverged' }, 3],
  [TIMING_ROWS[0], [SILENT_AT_END], REAL, { verdict: 'stalled' }, 2],
  [TIMING_ROWS[0], [SILENT_AT_END, SILENT_AT_END, PASS], { ...REAL, waits: true }, { verdict: 'identical' }, 3],
  [TIMING_ROWS[7], [SILENT_AT_END], { ...REAL, canRestart: false }, undecided('late-inputs'), 1],
  [
    ROWS[1],
    [{ late: [STEPS - 1] }, CRASH],
    { ...REAL, reference: 'good', isScripted: true },
    { verdict: 'crashed' },
    2,
  ],
];

it.each(CASES)('meets the row $when, in case %#', (row, server, question, expected, runs) => {
  const decision = decide(server, question);
  expect(decision).toMatchObject(expected);
  expect([decision.rows.includes(row), decision.runs.length]).toEqual([true, runs]);
});

it('has a case for each row', () => {
  expect(new Set(CASES.map(([row]) => row))).toEqual(new Set([...ROWS, ...TIMING_ROWS]));
});

it("makes no run in real time where the shim held the reference's clock", () => {
  expect(decide([DIVERGE], { clock: 'exact' }).runs.map(({ pace }) => pace)).toEqual(Array(5).fill('step'));
});

it("lets no build pass a crash that it still has under the tape's entropy", () => {
  const server = ({ entropy }) => (entropy === 'own' ? CRASH : { entropy: 'new', wentPast: { kind: 'crash' } });
  expect(decide(server, EXACT)).toMatchObject({ verdict: 'crashed', failedRuns: 1 });
});

it.each([
  ['verdicts.md', ROWS],
  ['inexact-timing.md', TIMING_ROWS],
])('is printed in %s, row for row', (name, rows) => {
  const page = readFileSync(join(PACKAGE_ROOT, 'docs', name), 'utf8');
  const printed = Array.from(page.matchAll(/^\| *\d+ *\| (.*?) *\| (.*?) *\|$/gm), ([, when, then]) => [when, then]);
  expect(printed).toEqual(rows.map((row) => [row.when, row.next]));
});

it.each([
  ['two late runs that agree and were late on different steps', [LATE, { at: 20, late: [9] }], REAL, 'diverged'],
  ['runs that diverge in two ways', [DIVERGE, { at: 20, way: 1 }], REAL, 'nondeterministic'],
  [
    'a crash after the divergence that --first reports',
    [{ ...DIVERGE, ...CRASH, failsAt: 22 }],
    { first: true },
    'diverged',
  ],
  ['a steady divergence on a guessed clock that does not matter', [DIVERGE], GUESSED, 'diverged'],
  ['a check in real time that diverges earlier', [DIVERGE, DIVERGE, { at: 4 }, DIVERGE], {}, 'nondeterministic'],
  ['a check in real time that diverges later', [DIVERGE, DIVERGE, { at: 21 }, DIVERGE], {}, 'nondeterministic'],
  [
    'a check in real time that diverges another way',
    [DIVERGE, DIVERGE, { at: 20, way: 1 }, DIVERGE],
    {},
    'nondeterministic',
  ],
  ['a crash while nothing is sent', [LATE, PASS], { ...REAL, silent: { ...CRASH, failsAt: 2 } }, 'crashed'],
  ['two stalls after late runs diverged', [{ ...LATE, ...STALL }, { ...LATE, ...STALL }, PASS], REAL, 'stalled'],
  ['JSONL that runs once', [PASS], { reference: 'none' }, 'recorded'],
  ['JSONL that runs three times alike', [PASS], { reference: 'none', runs: 3 }, 'identical'],
  [
    'JSONL whose runs part before one is late',
    [{ late: [60] }, DIVERGE],
    { ...REAL, reference: 'none' },
    'nondeterministic',
  ],
  ['JSONL whose runs part after one is late', [LATE, PASS], { ...REAL, reference: 'none' }, 'recorded'],
  ['a move that passes, on a build that then passes without it', [UNCERTAIN, PASS], {}, 'nondeterministic'],
  ['a move that passes only once', [UNCERTAIN, PASS, UNCERTAIN], {}, 'nondeterministic'],
  ['two stepped runs that diverge, and then none that does', [DIVERGE, DIVERGE, PASS], {}, 'nondeterministic'],
])('decides %s', (_, server, question, verdict) => {
  expect(decide(server, question).verdict).toBe(verdict);
});

const step = fc.integer({ min: 0, max: STEPS - 1 });
const behaviours = fc.oneof(
  { weight: 3, arbitrary: fc.constant(PASS) },
  fc.constantFrom(DIVERGE, LATE, UNCERTAIN, AFTER_INPUT),
  fc.record(
    {
      at: step,
      way: fc.nat(1),
      late: fc.array(step, { maxLength: 2 }),
      fails: fc.constantFrom('crashed', 'stalled', 'unframed'),
      failsAt: step,
    },
    { requiredKeys: [] },
  ),
);
const questions = fc.record({
  pace: fc.constantFrom('step', 'realtime'),
  reference: fc.constantFrom('tape', 'good', 'none'),
  runs: fc.integer({ min: 1, max: 3 }),
  first: fc.boolean(),
  inSearch: fc.boolean(),
  waits: fc.boolean(),
  clock: fc.constantFrom('exact', 'guessed', 'real'),
});

it('always ends, and never in "identical" after a crash or an on-time divergence', () => {
  const verdicts = new Set();
  const holds = (server, question) => {
    const { verdict, run, runs } = decide(server, question);
    verdicts.add(verdict);
    if (verdict !== 'identical' && verdict !== 'recorded') return;
    expect(runs.filter(({ fault }) => fault?.kind === 'crashed')).toEqual([]);
    const isOnTime = ({ late, divergedAt }) => question.waits || late.every((at) => at > divergedAt);
    const isAsItIs = ({ experiment }) => experiment.kind === 'replay' || experiment.kind === 'realtime';
    const divergent = runs.filter((one) => isAsItIs(one) && one.divergedAt !== undefined);
    for (const { experiment } of divergent.filter(isOnTime)) {
      // A run with a misplaced input, or one that stepping disturbed, was not on time. Each takes a controlled test.
      const round = runs.filter((one) => one.experiment.round === experiment.round);
      const plain = round.filter((one) => one.experiment.kind === 'replay' && one.divergedAt !== undefined);
      const changed = round.filter((one) => one.experiment.kind !== 'replay' && !(one.divergedAt <= 20));
      expect(experiment.round).not.toBe(run.experiment.round);
      expect(experiment.kind).toBe('replay');
      if (question.clock === 'guessed' && run.experiment.round.clockMattersAt !== undefined) continue;
      expect(Math.min(plain.length, changed.length + 1)).toBeGreaterThanOrEqual(3);
    }
  };
  fc.assert(fc.property(fc.array(behaviours, { minLength: 1, maxLength: 14 }), questions, holds), {
    seed: 1,
    numRuns: 20_000,
  });
  expect(verdicts.size).toBe(7);
});
