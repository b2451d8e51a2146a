import { GAME_PORT, parseAddress } from '../base/address.ts';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import { writeToStdout } from '../base/output.ts';
import { didYouMean } from '../base/suggest.ts';
import { GAUNTLET_ROOMS } from '../wire/game-types.ts';
import { formatLine } from '../wire/jsonl.ts';
import { FAULTS } from './faults.ts';
import { generateTerrain } from './generated.ts';
import { type Rules, SOUND_RULES } from './rules.ts';
import { serve } from './server.ts';
import { TEST_SEED } from './simulation.ts';
import { GAUNTLET } from './terrain.ts';

export interface GauntletFlags {
  address?: string;
  port?: string;
  seed?: string;
  testMode?: boolean;
  /** One name, or several with commas between. */
  fault?: string;
  generate?: boolean;
  blockedEntities?: boolean;
  listFaults?: boolean;
  tour?: string;
  room?: string;
  json?: boolean;
}

/** The exit code of a Rust panic. */
const CRASH_CODE = 101;

/** Gives the exit code. */
export async function runGauntlet(flags: GauntletFlags): Promise<number> {
  if (flags.listFaults) return listFaults(flags.json);
  if (flags.tour !== undefined) return printTour(Number(wholeNumber(flags.tour, '--tour')), flags.room);
  const { testMode: isTestMode = false, blockedEntities: listsBlocked = false } = flags;
  const rules = Object.assign({ ...SOUND_RULES }, ...(flags.fault?.split(',') ?? []).map(faultyRules));
  const where = flags.port ?? flags.address ?? process.env.SR_ADDR ?? String(GAME_PORT);
  const seed = flags.seed === undefined ? (isTestMode ? TEST_SEED : 0n) : wholeNumber(flags.seed, '--seed');
  const address = parseAddress(where, '--port');
  try {
    const terrain = flags.generate ? generateTerrain(seed) : GAUNTLET;
    await serve({ address, seed, isTestMode, rules, listsBlocked, terrain });
    return 0;
  } catch (error) {
    if (codeOf(error))
      throw new SrTapeError('cannot-listen', `Cannot listen on ${where}: ${messageOf(error)}. Choose another --port.`);
    process.stderr.write(`The Gauntlet crashed: ${messageOf(error)}\n`);
    return CRASH_CODE;
  }
}

function faultyRules(name: string): Partial<Rules> {
  if (Object.hasOwn(FAULTS, name)) return FAULTS[name]?.rules ?? {};
  const advice = didYouMean(name, Object.keys(FAULTS)) || ' "sr-tape gauntlet --list-faults" lists them.';
  throw new SrTapeError('no-such-fault', `The Gauntlet has no fault "${name}".${advice}`);
}

function listFaults(asJson = false): number {
  const faults = Object.entries(FAULTS).map(([name, { description }]) => ({ name, description }));
  const lines = asJson
    ? [JSON.stringify(faults)]
    : faults.map(({ name, description }) => `${name.padEnd(20)}${description}`);
  writeToStdout(`${lines.join('\n')}\n`);
  return 0;
}

async function printTour(steps: number, roomName: string | undefined): Promise<number> {
  const { tour } = await import('./tour.ts');
  const room = Object.values(GAUNTLET_ROOMS).find(({ name }) => name === roomName);
  if (roomName !== undefined && !room) {
    const names = Object.values(GAUNTLET_ROOMS).map(({ name }) => name);
    throw new SrTapeError('bad-flag', `--room is one of ${names.join(', ')}.${didYouMean(roomName, names)}`);
  }
  for (const batch of tour(steps, room)) writeToStdout(`${formatLine(batch)}\n`);
  return 0;
}

function wholeNumber(text: string, flag: string): bigint {
  if (/^\d+$/.test(text)) return BigInt(text);
  throw new SrTapeError('bad-flag', `${flag} takes a whole number, not "${text}".`);
}
