import { expect, onTestFinished, test, vi } from 'vitest';
import { pause, Prober } from '../../../src/engine/probes/prober.ts';
import { PlanningBudget } from '../../../src/engine/reconcile/budget.ts';
import { StatusThrottle } from '../../../src/engine/reconcile/status.ts';

function throttleOf(size) {
  const throttle = new StatusThrottle();
  const members = Array.from({ length: size }, () => ({}));
  for (const member of members) throttle.set(member, true);
  return { throttle, members };
}

test('progress is reported every second by a few, five times a second in all by many, and each minute by any', () => {
  const delays = [0, 1, 5, 100, 5000].map((size) => throttleOf(size).throttle.reportDelay);
  expect(delays).toEqual([1000, 1000, 1000, 20_000, 60_000]);
});

test('the throttle delays the plans of its members alone, by a second at most, and only while it lasts', () => {
  const { throttle, members } = throttleOf(1000);
  const [first, ...others] = members;
  expect([throttle.planDelay(first), throttle.planDelay({})]).toEqual([1000, 0]);
  for (const member of others) throttle.set(member, false);
  expect(throttle.planDelay(first)).toBe(0);
});

test('a few slow plans after a lull cost no pause, and more are held to a twentieth of the time', () => {
  const budget = new PlanningBudget();
  let now = 0;
  const plan = (cost) => {
    const pause = budget.pauseAfter(cost, now);
    now += pause;
    return pause;
  };
  expect([30, 30, 30, 30, 30, 500, 30].map(plan)).toEqual([10, 10, 10, 370, 600, 1000, 600]);
  now += 60_000;
  expect(plan(30)).toBe(10);
});

test('probes slow down to 3 s as pods grow many, and never go faster than asked', () => {
  expect([1, 100, 200, 5000].map((pods) => pause(1000, pods))).toEqual([1000, 1000, 2000, 3000]);
  expect(pause(10_000, 5000)).toBe(10_000);
});

test.for([
  ['until its value is the awaited one', 10, 20],
  ['for two minutes at most', 200, 280],
])('a probe is eager %s', async ([, arrivesAfter, askedBy]) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const arrivesAt = Date.now() + arrivesAfter * 1000;
  const send = vi.fn(async () => ({ status: Date.now() < arrivesAt ? 503 : 200, body: '' }));
  const prober = new Prober({ isRead: () => true, notify() {} }, send);
  const endpoint = { pod: { metadata: { uid: 'pod' } }, port: 1 };
  const read = ({ status }) => status;
  prober.answer('topic', { endpoint, path: '/', every: 2000, read, eagerUntil: (status) => status === 200 });
  await vi.advanceTimersByTimeAsync(arrivesAfter * 1000);
  expect(send.mock.calls.length / askedBy).toSatisfy((share) => share > 0.8 && share < 1.2);
  send.mockClear();
  await vi.advanceTimersByTimeAsync(20_000);
  expect(send.mock.calls.length).toSatisfy((count) => count >= 8 && count <= 13);
});
