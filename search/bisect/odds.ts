// How well runs fit the idea that some commits have a fault and the others do not, at a rate that is not known.

/** Runs that showed the fault, and runs that would have shown it and did not. */
export interface Count {
  hits: number;
  passes: number;
}

export function sumOf(...counts: Count[]): Count {
  const total = (key: keyof Count): number => counts.reduce((sum, count) => sum + count[key], 0);
  return { hits: total('hits'), passes: total('passes') };
}

export const rateOf = ({ hits, passes }: Count): number => hits / (hits + passes);

/** Half of all faults show in every run. For the rest, each of these rates is as likely as another. */
const UNSTEADY_RATES = [0.9, 0.7, 0.55, 0.42, 0.33, 0.25, 0.2, 0.15, 0.12, 0.09, 0.07, 0.055, 0.042, 0.03, 0.02, 0.01];
const RATES = [
  { rate: 0.9999, prior: 0.5 },
  ...UNSTEADY_RATES.map((rate) => ({ rate, prior: 0.5 / UNSTEADY_RATES.length })),
];
/** A good commit may show the very same now and then, at this share of the rate. */
const SHARES = [{ share: 1e-6, prior: 0.95 }, ...[1 / 5, 1 / 10, 1 / 30].map((share) => ({ share, prior: 0.05 / 3 }))];

const logsOf = (rate: number): Count => ({ hits: Math.log(rate), passes: Math.log1p(-rate) });
const MODELS = RATES.flatMap(({ rate, prior }) =>
  SHARES.map((one) => ({ prior: Math.log(prior * one.prior), bad: logsOf(rate), good: logsOf(rate * one.share) })),
);

function logChance(count: Count, logs: Count): number {
  return count.hits * logs.hits + count.passes * logs.passes;
}

function logSum(logs: number[]): number {
  const most = logs.reduce((left, right) => Math.max(left, right));
  return most + Math.log(logs.reduce((sum, one) => sum + Math.exp(one - most), 0));
}

/** The logarithm of the chance of these runs, if the first are from bad commits and the second from good ones. */
export function fitOf(bad: Count, good: Count): number {
  return logSum(MODELS.map((model) => model.prior + logChance(bad, model.bad) + logChance(good, model.good)));
}

/** A commit is built once, so it must be judged well enough to stand as the last good one, or the first bad one. */
const DECISIVE = Math.log(20_000);

/** What a commit's own runs say, beside those of the commits that are judged. Nothing if they do not say enough yet. */
export function judge(own: Count, bad: Count, good: Count): 'good' | 'bad' | undefined {
  const odds = fitOf(sumOf(bad, own), good) - fitOf(bad, sumOf(good, own));
  return odds >= DECISIVE ? 'bad' : odds <= -DECISIVE ? 'good' : undefined;
}

/** Turns fits into chances that add up to 1. */
export function chancesOf(fits: number[]): number[] {
  const total = logSum(fits);
  return fits.map((fit) => Math.exp(fit - total));
}

/** About how many runs it takes to judge a commit each way. */
export function runsToJudge(bad: Count, good: Count, most: number): Record<'good' | 'bad', number> {
  const fewest = (outcome: 'good' | 'bad'): number => {
    const share = outcome === 'bad' ? rateOf(bad) : 0;
    let runs = 1;
    while (runs < most && judge({ hits: runs * share, passes: runs * (1 - share) }, bad, good) !== outcome) runs++;
    return runs;
  };
  return { good: fewest('good'), bad: fewest('bad') };
}

/** The chance of being bad at which a test tells most for its cost. Where good costs more, that is over a half. */
export function bestSplit(costs: Record<'good' | 'bad', number>): number {
  let [low, high] = [0, 1];
  for (let turn = 0; turn < 20; turn++) {
    const middle = (low + high) / 2;
    if (Math.log(middle) * costs.good < Math.log(1 - middle) * costs.bad) low = middle;
    else high = middle;
  }
  return low;
}
