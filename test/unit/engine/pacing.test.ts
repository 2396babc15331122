import { expect, test } from 'vitest';
import { pause } from '../../../src/engine/probes/prober.ts';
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

test('probes slow down to 3 s as pods grow many, and never go faster than asked', () => {
  expect([1, 100, 200, 5000].map((pods) => pause(1000, pods))).toEqual([1000, 1000, 2000, 3000]);
  expect(pause(10_000, 5000)).toBe(10_000);
});
