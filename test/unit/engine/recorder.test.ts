import pLimit from 'p-limit';
import pino from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MAX_BACKLOG, Recorder } from '../../../src/engine/recorder.ts';

const CREATED = { type: 'Normal', reason: 'Created', message: 'Created a pod' };
const SHARED_SLOTS = 32;
const ANSWER_TAKES = 100;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Records one Event for each of so many new resources a second, on a stand-in for a slow API server. */
async function churn({ perSecond, seconds }) {
  const seen = { recorded: 0, written: 0, inFlight: 0, mostInFlight: 0, longestBacklog: 0 };
  const client = {
    async create() {
      seen.mostInFlight = Math.max(seen.mostInFlight, ++seen.inFlight);
      await new Promise((resolve) => setTimeout(resolve, ANSWER_TAKES));
      seen.inFlight--;
      seen.written++;
    },
  };
  const recorder = new Recorder(client, pino({ level: 'silent' }), () => true, pLimit(SHARED_SLOTS));
  for (let second = 0; second < seconds; second++) {
    for (let each = 0; each < perSecond; each++) {
      const name = `job-${seen.recorded++}`;
      recorder.record({ apiVersion: 'ray.io/v1', kind: 'RayJob', metadata: { name, uid: name } }, CREATED);
    }
    await vi.advanceTimersByTimeAsync(1000);
    seen.longestBacklog = Math.max(seen.longestBacklog, seen.recorded - seen.written);
  }
  await vi.runAllTimersAsync();
  return seen;
}

test('a burst of Normal Events is written one at a time', async () => {
  expect(await churn({ perSecond: 100, seconds: 2 })).toMatchObject({ written: 200, mostInFlight: 1 });
});

test('churn that outruns them leaves a bounded backlog, and loses none', async () => {
  const { written, longestBacklog } = await churn({ perSecond: 100, seconds: 40 });
  expect(written).toBe(4000);
  expect(longestBacklog).toBeLessThan(1.5 * MAX_BACKLOG);
});
