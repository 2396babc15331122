import { expect, test } from 'vitest';
import { pause } from '../../../src/engine/probes/prober.ts';
import { StatusThrottle } from '../../../src/engine/reconcile/status.ts';

function crowdOf(size) {
  const crowd = new StatusThrottle();
  const members = Array.from({ length: size }, () => ({}));
  for (const member of members) crowd.set(member, true);
  return { crowd, members };
}

test('progress is reported every second by a few, five times a second in all by many, and each minute by any', () => {
  const delays = [0, 1, 5, 100, 5000].map((size) => crowdOf(size).crowd.reportDelay);
  expect(delays).toEqual([1000, 1000, 1000, 20_000, 60_000]);
});

test('a crowd delays the plans of its members alone, by a second at most, and only while it lasts', () => {
  const { crowd, members } = crowdOf(1000);
  const [first, ...others] = members;
  expect([crowd.planDelay(first), crowd.planDelay({})]).toEqual([1000, 0]);
  for (const member of others) crowd.set(member, false);
  expect(crowd.planDelay(first)).toBe(0);
});

test('probes slow down to 3 s as pods grow many, and never go faster than asked', () => {
  expect([1, 100, 200, 5000].map((pods) => pause(1000, pods))).toEqual([1000, 1000, 2000, 3000]);
  expect(pause(10_000, 5000)).toBe(10_000);
});
