// The Bevy peer as an ordinary game: with content in folders, a save, and a home folder of its own.
import { createHash } from 'node:crypto';
import { cpSync, lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { RUST_CRATE, RUST_PEER } from './peers.ts';
import { batch, type Play, play } from './player.ts';
import type { Sandbox } from './sandbox.ts';

export const campaign = (flags = '', peer = RUST_PEER): string => `${peer} --campaign ${flags}`.trim();

export const saveOf = (sessions: number): string => `{"sessions":${sessions},"x":12.5,"y":30.5}\n`;

/** Gives the home folder. */
export function setUpCampaign(box: Sandbox): string {
  const home = join(box.root, 'home');
  mkdirSync(home);
  cpSync(join(RUST_CRATE, 'content'), box.path('content'), { recursive: true });
  const tools = { CARGO_HOME: join(homedir(), '.cargo'), RUSTUP_HOME: join(homedir(), '.rustup') };
  Object.assign(box.env, { ...tools, ...box.env, HOME: home, XDG_DATA_HOME: undefined, RUST_LOG: undefined });
  return home;
}

export const walking: Play['onStep'] = (step, send) => {
  if (step % 3 === 0) send(batch(step, step % 2 === 0 ? 'MoveEast' : 'MoveNorth'));
};

export function recordPlay(box: Sandbox, build: string, steps = 25, onStep = walking, ...flags: string[]) {
  return box.record(['--server', build, ...flags], (port) => play(port, { steps, onStep }));
}

/** On a busy machine a frame's pieces can arrive together. This records until the server's log shows that they did not. */
export async function recordUntilLogged(box: Sandbox, sign: RegExp, ...play: [string, number, Play['onStep']]) {
  for (let tries = 0; tries < 10; tries++) {
    const tape = await recordPlay(box, ...play);
    if (sign.test((await box.run('show', tape.id, '--log')).stdout)) return tape;
  }
  throw new Error(`No session logged ${sign}.`);
}

/** Each entry under a folder, with its mode and, for a file, its time and hash. */
export function stateOfFolder(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const status = lstatSync(join(folder, name));
    const bytes =
      status.isFile() &&
      createHash('sha256')
        .update(readFileSync(join(folder, name)))
        .digest('hex');
    return [name, `${status.mode} ${status.mtimeMs} ${bytes}`];
  });
  return Object.fromEntries(entries);
}
