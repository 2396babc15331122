import { CronExpressionParser } from 'cron-parser';
import { parseDuration, SECOND } from './time.ts';
import { messageOf } from './user-error.ts';

/** Times are milliseconds since the epoch. An `@every` schedule counts its intervals from `after`. */
export interface Schedule {
  /** The first tick later than `after`. */
  next(after: number): number;
  /** The last tick later than `after` and no later than `until`, found without walking through the others. */
  latest(after: number, until: number): number | undefined;
}

export type ParsedSchedule =
  { schedule: Schedule; error?: undefined } | { schedule?: undefined; error: string };

const DESCRIPTORS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);
const FIELDS = 5;
/** cron-parser draws a new random value for `H` at each parse, so such a schedule would have no fixed ticks. */
const RANDOM_FIELD = /(^|[\s,])H/i;

export function isTimeZone(name: string): boolean {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone !== '';
  } catch {
    return false;
  }
}

function wholeSeconds(milliseconds: number): number {
  return Math.floor(milliseconds / SECOND) * SECOND;
}

function interval(text: string): ParsedSchedule {
  const duration = parseDuration(text);
  if (duration === undefined || duration <= 0)
    return { error: '@every needs a duration above zero, such as "@every 1h30m"' };
  const period = Math.max(wholeSeconds(duration), SECOND);
  return {
    schedule: {
      next: (after) => wholeSeconds(after) + period,
      latest(after, until) {
        const ticks = Math.floor((until - wholeSeconds(after)) / period);
        return ticks > 0 ? wholeSeconds(after) + ticks * period : undefined;
      },
    },
  };
}

function calendar(expression: string, tz: string): ParsedSchedule {
  const from = (time: number) => CronExpressionParser.parse(expression, { currentDate: time, tz });
  const next = (after: number) => from(after).next().getTime();
  try {
    next(Date.UTC(2000, 0, 1));
  } catch (error) {
    return { error: `is not a schedule that ever runs: ${messageOf(error)}` };
  }
  const latest = (after: number, until: number) => {
    if (next(after) > until) return undefined;
    // Bisecting on `next` agrees with it around daylight-saving changes, which searching backwards does not.
    let [before, beyond] = [after, until];
    while (next(next(before)) <= until && beyond - before > 1) {
      const middle = Math.floor((before + beyond) / 2);
      if (next(middle) <= until) before = middle;
      else beyond = middle;
    }
    return next(before);
  };
  return { schedule: { next, latest } };
}

/** Reads five cron fields, a descriptor such as `@daily`, or `@every <duration>`. The error follows a field's name. */
export function parseSchedule(text: string, timeZone = 'UTC'): ParsedSchedule {
  const trimmed = text.trim();
  if (!isTimeZone(timeZone)) return { error: `has the unknown time zone "${timeZone}"` };
  if (/^@every(\s|$)/.test(trimmed)) return interval(trimmed.slice('@every'.length).trim());
  const expression = DESCRIPTORS.get(trimmed) ?? trimmed;
  if (expression.startsWith('@'))
    return { error: `must use one of ${[...DESCRIPTORS.keys()].join(', ')} or @every` };
  if (expression.split(/\s+/).length !== FIELDS)
    return { error: 'must have five fields (minute, hour, day, month, weekday), such as "30 2 * * *"' };
  if (RANDOM_FIELD.test(expression)) return { error: 'may not use H; give the value itself' };
  return calendar(expression, timeZone);
}
