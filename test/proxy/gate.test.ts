import { describe, expect, it } from 'vitest';
import { Gate } from '../../proxy/gate.ts';

/** A gate on a clock that the test moves. */
function gateOnClock(mode = 'window') {
  const seen = { writes: [], steps: [], doubts: [], waits: [] };
  let now = 0;
  const gate = new Gate(mode, 50, {
    now: () => now,
    write: (bytes) => seen.writes.push([now, bytes.toString()]),
    sent: (_, step) => seen.steps.push(step),
    uncertain: (doubt) => seen.doubts.push(doubt),
    serverWaits: (waits) => seen.waits.push(waits),
  });
  const wait = (ms) => {
    const until = now + ms;
    while (gate.deadline <= until) {
      now = gate.deadline;
      gate.poll();
    }
    now = until;
  };
  const snapshot = () => {
    gate.snapshotBegan(now);
    gate.poll();
  };
  return {
    seen,
    wait,
    snapshot,
    end: () => gate.end(),
    now: () => now,
    snapshots(count, period) {
      for (let index = 0; index < count; index++) {
        wait(period);
        snapshot();
      }
    },
    input(text, frameSize = text.length) {
      gate.clientBytes(Buffer.from(text));
      if (frameSize > 0) gate.clientFrame(Buffer.from(text), frameSize);
      gate.poll();
    },
  };
}

describe.each([
  ['a fixed sleep', 78, 34, 36],
  ['a fixed rate', 50, 12, 13],
])('with %s', (_, period, inside, outside) => {
  it(`lets an input through at once ${inside} ms after a snapshot`, () => {
    const gate = gateOnClock();
    gate.snapshots(12, period);
    gate.wait(inside);
    gate.input('a');
    gate.snapshots(1, period - inside);
    gate.snapshots(5, period);
    expect(gate.seen).toMatchObject({ writes: [[12 * period + inside, 'a']], steps: [12], doubts: [] });
  });

  it(`holds inputs from ${outside} ms on, and sends them in one write at the next snapshot`, () => {
    const gate = gateOnClock();
    gate.snapshots(12, period);
    gate.wait(outside);
    gate.input('a');
    gate.input('b');
    gate.snapshots(1, period - outside);
    gate.snapshots(5, period);
    expect(gate.seen).toMatchObject({ writes: [[13 * period, 'ab']], steps: [13, 13], doubts: [] });
  });
});

it('keeps to the narrow window until the loop is known', () => {
  const gate = gateOnClock();
  gate.snapshots(2, 78);
  gate.wait(20);
  gate.input('a');
  expect(gate.seen.writes).toEqual([]);
});

it('makes every input wait under "hold"', () => {
  const gate = gateOnClock('hold');
  gate.snapshots(12, 52);
  gate.input('a');
  gate.snapshots(1, 52);
  expect(gate.seen).toMatchObject({ writes: [[13 * 52, 'a']], steps: [13] });
});

it('never delays under "off", and doubts what went outside the window', () => {
  const gate = gateOnClock('off');
  gate.snapshots(12, 50);
  gate.wait(30);
  gate.input('a');
  gate.snapshots(1, 20);
  gate.snapshots(3, 50);
  expect(gate.seen).toMatchObject({
    writes: [[630, 'a']],
    doubts: [{ send: 0, step: 12, latestStep: 13, reason: 'outside the window' }],
  });
});

it('sends a frame whole, and half of one only at the deadline', () => {
  const gate = gateOnClock();
  gate.snapshots(12, 52);
  gate.input('ab', 0);
  gate.input('cd', 4);
  gate.input('e', 0);
  gate.wait(500);
  expect(gate.seen.writes).toEqual([
    [624, 'abcd'],
    [624 + 104, 'e'],
  ]);
});

it('waits one second for a first snapshot', () => {
  const gate = gateOnClock();
  gate.input('hello');
  gate.wait(5000);
  expect(gate.seen).toMatchObject({ writes: [[1000, 'hello']], steps: [0] });
});

it('holds an input when the snapshot was seen late', () => {
  const gate = gateOnClock();
  gate.snapshots(12, 52);
  gate.snapshots(1, 52 + 40);
  gate.input('a');
  expect(gate.seen.writes).toEqual([]);
});

it('doubts an input after a stall that shows only in the snapshots that follow', () => {
  const gate = gateOnClock();
  gate.snapshots(12, 52);
  gate.input('a');
  gate.snapshots(1, 1);
  gate.snapshots(4, 52);
  expect(gate.seen.doubts).toMatchObject([{ step: 12, reason: 'after a stall' }]);
});

it('opens for a server that waits for input, and closes again if it does not', () => {
  const gate = gateOnClock('hold');
  gate.snapshot();
  for (let turn = 0; turn < 3; turn++) {
    gate.input('a');
    gate.wait(600);
    gate.snapshot();
  }
  gate.input('b');
  expect(gate.seen.writes.at(-1)).toEqual([gate.now(), 'b']);
  gate.snapshots(4, 50);
  expect(gate.seen.waits).toEqual([true, false]);
});

it('does not doubt the first inputs just because the period is longer than the sleep', () => {
  const gate = gateOnClock();
  for (let step = 0; step < 6; step++) {
    gate.snapshots(1, 78);
    gate.input('a');
  }
  gate.snapshots(4, 78);
  expect(gate.seen).toMatchObject({ steps: [1, 2, 3, 4, 5, 6], doubts: [] });
});

it('doubts an input late in the window where a fixed rate is unsteady, which may hide a slow update', () => {
  const gate = gateOnClock();
  gate.snapshots(12, 50);
  gate.wait(10);
  gate.input('a');
  gate.snapshots(1, 52);
  gate.snapshots(4, 50);
  expect(gate.seen.doubts).toMatchObject([{ step: 12 }]);
});

it.for([1, 8, 15])('lets a doubt reach past a backlog of %i snapshots, whose first were seen slowly', (backlog) => {
  const gate = gateOnClock('off');
  gate.snapshots(12, 50);
  gate.wait(50 * (backlog + 2));
  gate.input('a');
  gate.snapshots(2, 60);
  gate.snapshots(backlog, 1);
  gate.snapshots(6, 50);
  expect(gate.seen.doubts).toMatchObject([{ step: 12, latestStep: 14 + backlog }]);
});

it('sees a backlog although most snapshots so far came in one', () => {
  const gate = gateOnClock('off');
  gate.snapshots(1, 50);
  gate.wait(700);
  gate.snapshots(14, 0);
  gate.input('a');
  gate.wait(300);
  gate.snapshots(6, 0);
  gate.snapshots(6, 50);
  expect(gate.seen.doubts).toMatchObject([{ step: 15, latestStep: 21 }]);
});

it('lets a doubt reach past the last snapshot, if the connection ends in a backlog', () => {
  const gate = gateOnClock('off');
  gate.snapshots(12, 50);
  gate.wait(300);
  gate.input('a');
  gate.snapshots(2, 0);
  gate.end();
  expect(gate.seen.doubts).toMatchObject([{ step: 12, latestStep: 14 }]);
});
