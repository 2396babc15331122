import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isTimeZone, parseSchedule } from '../../../src/lib/cron.ts';
import { MINUTE, timestamp } from '../../../src/lib/time.ts';

const at = Date.parse;

describe('a schedule', () => {
  it.each([
    ['*/15 * * * *', 'UTC', '2026-01-01T10:15:00Z'],
    ['30 2 * * THU', 'UTC', '2026-01-08T02:30:00Z'],
    ['0 0 13 * FRI', 'UTC', '2026-01-02T00:00:00Z'],
    ['0 0 29 2 ?', 'UTC', '2028-02-29T00:00:00Z'],
    ['@daily', 'Asia/Tokyo', '2026-01-01T15:00:00Z'],
    ['@midnight', 'UTC', '2026-01-02T00:00:00Z'],
    ['@every 1h30m', 'UTC', '2026-01-01T11:30:00Z'],
  ])('%s in %s next ticks at %s', (text, zone, expected) => {
    expect(timestamp(parseSchedule(text, zone).schedule.next(at('2026-01-01T10:00:00Z')))).toBe(expected);
  });

  it.each([
    ['', /five fields/],
    ['* * * * * *', /five fields/],
    ['61 * * * *', /range/],
    ['0 0 30 2 *', /ever runs/],
    ['H * * * *', /may not use H/],
    ['@sometimes', /@hourly/],
    ['@every soon', /duration/],
    ['@every -1m', /duration/],
  ])('refuses "%s"', (text, error) => {
    expect(parseSchedule(text).error).toMatch(error);
  });

  it('knows time zones by name', () => {
    expect(['Europe/Paris', 'Mars/Olympus', ''].map(isTimeZone)).toEqual([true, false, false]);
    expect(parseSchedule('@daily', 'Mars/Olympus').error).toMatch(/time zone/);
  });

  it('finds the latest of ten years of ticks', () => {
    const { schedule } = parseSchedule('* * * * *');
    const until = at('2036-01-01T00:00:30Z');
    expect(timestamp(schedule.latest(at('2026-01-01T00:00:00Z'), until))).toBe('2036-01-01T00:00:00Z');
  });

  it('has as its latest tick the last that stepping reaches, also when the clocks change', () => {
    const texts = fc.constantFrom('30 2 * * *', '30 1 * * *', '0 */6 * * *', '@every 7h');
    const starts = fc.constantFrom(at('2026-03-07T00:00:00Z'), at('2026-10-31T00:00:00Z'));
    const property = fc.property(texts, starts, fc.nat(3 * 24 * 60), (text, after, minutes) => {
      const { schedule } = parseSchedule(text, 'America/New_York');
      const until = after + minutes * MINUTE;
      let last;
      for (let tick = schedule.next(after); tick <= until; tick = schedule.next(tick)) last = tick;
      return schedule.latest(after, until) === last;
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});
