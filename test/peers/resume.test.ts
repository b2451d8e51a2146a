// Playing on under the shim.
import { decode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { campaign, recordPlay, saveOf, setUpCampaign, stateOfFolder } from '../support/campaign.ts';
import { it } from '../support/fixtures.ts';
import { copyRustPeer, GODOT_PROJECT, loopsOf, RUST_PEER } from '../support/peers.ts';
import { atRandomMoments, batch, framed, inTwoPieces, seeded } from '../support/player.ts';
import { placeOf, Recorder } from '../support/playing-on.ts';
import { resumeAndCheck } from '../support/resumed-peer.ts';
import { recordsOf } from '../support/tapes.ts';

const EXACT = { follows: true, hasEachInputOnce: true, hasWholeClock: true, verdict: 'identical' };

it('takes Godot from its mark on to a changed build, back to the mark and through a rebuild', async ({ box }) => {
  const startGodot = async (recorder, quitFile) => {
    const variables = [`PEER_PORT=${await recorder.running.port()}`, `PEER_QUIT_FILE=${box.path(quitFile)}`];
    return box.spawn('env', ...variables, 'godot', '--headless', '--path', GODOT_PROJECT, '--script', 'client.gd');
  };
  const verdictOf = async ({ id }, build) => (await box.json('replay', id, '--against', build)).verdict;
  const played = `${RUST_PEER} --movement delta --fault guard-jumps`;
  const first = new Recorder(box, '--server', played, '--once');
  const tester = await startGodot(first, 'quit-1');
  await tester.waitFor(/tick 40\n/);
  const [{ step, tick }] = (await first.post('/mark', { note: 'the guard jumped' })).marks;
  await tester.waitFor(new RegExp(`tick ${tick + 4}\n`));
  box.write('quit-1', '');
  const [marked] = await first.tapes();

  copyRustPeer(box);
  // What the warm dependencies were built with.
  box.env.CARGO_PROFILE_DEV_DEBUG = 'true';
  expect(
    (await box.spawn('sh', '-c', 'cargo build && cp target/debug/settled-reach-server mended').finished).code,
  ).toBe(0);
  const build = 'target/debug/settled-reach-server --movement delta';
  const recorder = new Recorder(box, '--server', build, '--resume', marked.id, '--until', 'guard', '--once');
  const godot = await startGodot(recorder, 'quit-2');
  const playsOn = (from, times) =>
    godot.waitFor(new RegExp(`(tick ${from + 1}\n[^]*?tick ${from + 12}\n[^]*){${times}}`));
  await playsOn(tick, 1);
  recorder.type('m');
  await playsOn(tick, 2);
  box.write('src/guard.rs', box.read('src/guard.rs').replace('{ 0.25 } else', '{ 0.5 } else'));
  const rebuilt = await recorder.post('/rebuild');
  expect(rebuilt).toMatchObject({
    status: 200,
    firstDivergence: { step: 1, changes: [{ path: 'entities[entity_id=102].x' }] },
  });
  await playsOn(rebuilt.tick, 2);
  box.write('quit-2', '');
  const tapes = await recorder.tapes();

  const { code, stderr } = await godot.finished;
  const ticks = stderr.match(/(?<=^tick )\d+/gm).map(Number);
  expect([code, ticks.filter((one, index) => one !== ticks[index - 1] + 1)]).toEqual([
    0,
    [tick + 1, tick + 1, rebuilt.tick + 1],
  ]);
  expect(tapes).toMatchObject([
    { source: marked.id, resumedAfter: step, divergedAt: 37 },
    { source: marked.id, resumedAfter: step, divergedAt: 37 },
    { source: tapes[1].id, resumedAfter: rebuilt.step, divergedAt: 1 },
  ]);
  // Godot answers every fourth tick. Its answer to the tick of a moment comes after that moment.
  const answersOf = async (id, last = Number.POSITIVE_INFINITY) =>
    (await recordsOf(box.dir, id, 'input'))
      .filter((input) => input.step <= last)
      .map(({ data }) => Object.values(decode(data)[0])[0]);
  for (const { id, source, resumedAfter } of tapes) {
    const [answers, inherited] = [await answersOf(id), await answersOf(source, resumedAfter)];
    const next = resumedAfter + 4 - (resumedAfter % 4);
    // A starved client may first answer a snapshot of the old server.
    expect([answers.slice(0, inherited.length), `,${answers.slice(inherited.length)},`]).toEqual([
      inherited,
      expect.stringContaining(`,${next},${next + 4},`),
    ]);
  }
  const mended = './mended --movement delta';
  const builds = [played, mended, mended, build];
  expect(await Promise.all([marked, ...tapes].map((tape, index) => verdictOf(tape, builds[index])))).toEqual(
    Array(4).fill('identical'),
  );
});

// bench/resume.ts has all the loops.
it.for([
  'ScheduleRunnerPlugin, I/O in FixedUpdate',
  'no wait, I/O in FixedUpdate',
  'multi_threaded, many workers',
  'tokio interval',
])('hands %s over with no jump of its clock', async (name, { box }) => {
  const build = `${loopsOf()[name]} --movement delta`;
  const { id } = await recordPlay(box, build, 20, atRandomMoments(seeded(3), 50));
  const resumed = await resumeAndCheck(box, { tape: id, build, step: 14, waitMs: 1000 });
  // Bevy cuts a delta to 250 ms.
  expect([resumed, resumed.deltaMs < 245]).toMatchObject([EXACT, true]);
});

it('loses none of the inputs that a server has yet to read at the handover', async ({ box }) => {
  const build = `${RUST_PEER} --movement delta`;
  const { id } = await recordPlay(box, build, 14, inTwoPieces([4]));
  const [{ step }] = await recordsOf(box.dir, id, 'input');
  expect(await resumeAndCheck(box, { tape: id, build, step: step - 1, waitMs: 0 })).toMatchObject({
    ...EXACT,
    inputsAhead: 1,
  });
});

it('delivers an input whose moment a quicker build never reached', async ({ box }) => {
  const onStep = (step, send) => step === 2 && setTimeout(() => send(batch(step, 'MoveEast')), 60);
  const { id } = await recordPlay(box, `${RUST_PEER} --loop tokio --sleep-ms 200`, 6, onStep);
  const [{ step }] = await recordsOf(box.dir, id, 'input');
  const build = `${RUST_PEER} --loop tokio --sleep-ms 20`;
  const resumed = await recordPlay(box, build, 6, undefined, '--resume', id, '--until', String(step));
  expect(await box.json('replay', resumed.id, '--against', build)).toMatchObject({ verdict: 'identical' });
});

it("does not take the client's bytes for the rest of a frame that the tape has only the start of", async ({ box }) => {
  const onStep = (step, _, write) => step === 2 && write(framed(batch(step, 'MoveNorth')).subarray(0, 9));
  const { id } = await recordPlay(box, RUST_PEER, 12, onStep);
  const recorder = new Recorder(box, '--server', RUST_PEER, '--resume', id, '--once');
  const client = await recorder.connect();
  client.press('MoveEast');
  await client.steps(10);
  await client.leave();
  const [tape] = await recorder.tapes();
  expect([placeOf(client.seen.at(-1)), await box.json('replay', tape.id, '--against', RUST_PEER)]).toMatchObject([
    { x: 21.5, y: 20.5 },
    { verdict: 'identical' },
  ]);
});

it('plays on in the campaign from its save and its hash order, writes nothing, and sees new content', async ({
  box,
}) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  const build = campaign('--fault hash-set,helper-poll');
  const { id } = await recordPlay(box, build, 12);
  const saves = stateOfFolder(box.path('saves'));
  const recorder = new Recorder(box, '--server', build, '--resume', id, '--until', '3', '--once');
  const client = await recorder.connect();
  await client.steps(5);
  await recorder.standby();
  box.write('content/npcs/baker.yaml', box.read('content/npcs/baker.yaml').replace(/\d+/, '3'));
  await recorder.post('/back-to-mark');
  await client.steps(5);
  await client.leave();
  const [first, second] = await recorder.tapes();
  expect([first.divergedAt, second.divergedAt, stateOfFolder(box.path('saves'))]).toEqual([null, 0, saves]);
  expect(await box.json('replay', second.id, '--against', build, '--entropy', second.entropy)).toMatchObject({
    verdict: 'identical',
    saves: ['saves/auto.sav'],
  });
});

it.for(['target/debug/game', 'cargo run --quiet --features far --'])(
  'keeps the features of %s through a build that fails',
  async (build, { box }) => {
    const source = (offset) => `use std::{io::Write, net::TcpListener};
    fn main() {
      let listener = TcpListener::bind("127.0.0.1:0").unwrap();
      println!("LISTENING:{}", listener.local_addr().unwrap().port());
      let mut client = listener.accept().unwrap().0;
      while client.write_all(&[0, 0, 0, 1, ${offset} + 10 * cfg!(feature = "far") as u8]).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(20));
      }
    }`;
    box.write('Cargo.toml', '[package]\nname = "game"\nedition = "2021"\n[features]\nfar = []\n[workspace]\n');
    box.write('src/main.rs', source(1));
    await box.spawn('cargo', 'build', '--features', 'far').finished;
    const recorder = new Recorder(box, '--server', build, '--once');
    const client = await recorder.connect();
    await client.steps(2);
    box.write('src/main.rs', source('no_such_name'));
    expect(await recorder.post('/rebuild')).toMatchObject({
      status: 409,
      error: { message: expect.stringContaining('no_such_name') },
    });
    box.write('src/main.rs', source(2));
    await recorder.post('/rebuild');
    await client.until(() => client.seen.at(-1) !== 11);
    expect(client.seen.at(-1)).toBe(12);
  },
);

it('plays on through the step channel of a server without the shim', async ({ box }) => {
  const build = `${RUST_PEER} --speaks-channel`;
  const { id } = await recordPlay(box, build, 12);
  const tape = await recordPlay(box, build, 12, undefined, '--resume', id, '--no-shim');
  expect([tape, tape.clockSteps, tape.stderr]).toMatchObject([
    { divergedAt: null },
    undefined,
    expect.stringContaining('waits at tick'),
  ]);
  expect(await box.json('replay', tape.id, '--against', build)).toMatchObject({ verdict: 'identical' });
});
