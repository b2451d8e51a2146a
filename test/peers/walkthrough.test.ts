import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { RUST_TARGET } from '../support/peers.ts';
import { CLI } from '../support/sandbox.ts';
import { terminalIn } from '../support/terminal.ts';
import { warmCargo } from '../support/warm-cargo.ts';

const PAGE = readFileSync(join(PACKAGE_ROOT, 'docs', 'walkthrough.md'), 'utf8');
const blocksOf = (language) =>
  Array.from(PAGE.matchAll(/^```(\w*)\n([^`]*)^```/gm)).flatMap(([, kind, text]) =>
    kind === language ? [text.trimEnd()] : [],
  );

it("runs the walk-through's commands, and gets the output that it shows", async ({ box }) => {
  const [copy, record, client, replay, why, resume, live, mend, update, suite, keep, plant, look, ...untried] =
    blocksOf('sh');
  const [ofReplay, ofWhy, ofRebuild, ofSuite, ofWorld] = blocksOf('');
  warmCargo(box, RUST_TARGET);
  box.write('../warm/sr-tape', `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, 0o755);
  box.write('sr-tape.yaml', blocksOf('yaml')[0]);
  // What the warm dependencies were built with.
  box.env.CARGO_PROFILE_DEV_DEBUG = 'true';
  const start = (script) => box.spawn('sh', '-ec', script);
  const run = async (script, exitCode = 0) => {
    const { code, stdout, stderr } = await start(script).finished;
    expect(code, stdout + stderr).toBe(exitCode);
    return stdout.split('\n');
  };

  await run(`cd "${PACKAGE_ROOT}"\n${copy.replaceAll('~/town', box.dir)}`);
  // A test cannot have the game's own port.
  const recorder = start(`exec ${record} --listen 0`);
  await run(`${client} --connect 127.0.0.1:${await recorder.port()}`);
  expect((await recorder.finished).code).toBe(0);
  // Six runs that all match the tape by luck come once in 46,656 times.
  expect((await run(`${replay} --runs 6`, 1))[0]).toBe(ofReplay.split('\n')[0]);
  expect(await run(why, 1)).toEqual(expect.arrayContaining(ofWhy.split('\n')));
  const resumed = start(`exec ${resume} --listen 0`);
  using terminal = terminalIn(box, `${live} --connect 127.0.0.1:${await resumed.port()}`);
  await terminal.shows(/Tick \d{3}[\s\S]*m to the mark/);
  terminal.type('m');
  await terminal.shows(/Back at tick 100 /);
  await run(mend);
  terminal.type('r');
  await resumed.waitFor(new RegExp(ofRebuild.replace(/[()]/g, '.').replace(/\w*\d\w*/g, '\\w+')));
  terminal.type('q');
  expect((await resumed.finished).stdout.match(/^Recorded/gm)).toHaveLength(3);
  await run(update);
  expect([await run(suite), untried]).toEqual([expect.arrayContaining([ofSuite]), []]);
  await run(keep);
  await run(plant);
  await run(suite);
  const [headline, , ...writer] = ofWorld.split('\n');
  // Which tile is counted first depends on the order of a HashMap.
  expect(await run(look, 1)).toEqual(expect.arrayContaining([headline, ...writer]));
});
