// Reads the values of the job commands' flags. Commander names the flag and the value before each message.
import { posix } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { isDnsSubdomain, isLabelKey, isLabelValue, isServiceName } from '../../api/names.ts';
import type { Labels } from '../../api/objects.ts';
import { parseQuantity, toNumber } from '../../lib/quantity.ts';
import { parseDuration, SECOND } from '../../lib/time.ts';
import { MAX_NAME_LENGTH } from '../../workloads/ray/job/names.ts';

const LEAST_MEMORY = 16 * 2 ** 20;

function checked(isValid: (text: string) => boolean, advice: string): (text: string) => string {
  return (text) => {
    if (isValid(text)) return text;
    throw new InvalidArgumentError(advice);
  };
}

export function countFrom(least: number, most = 999_999_999): (text: string) => number {
  const range = most < 999_999_999 ? `from ${least} to ${most}` : `of ${least} or more`;
  const isCount = (text: string) => /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
  return (text) => Number(checked(isCount, `Give a whole number ${range}.`)(text));
}

/** In whole seconds. */
export function duration(text: string): number {
  const seconds = Math.ceil((parseDuration(text) ?? -1 * SECOND) / SECOND);
  if (seconds >= 0 && seconds < 2 ** 31) return seconds;
  throw new InvalidArgumentError('Give a duration with its unit, such as 90s, 30m or 2h.');
}

export function deadline(text: string): number {
  if (duration(text) > 0) return duration(text);
  throw new InvalidArgumentError('Give 1s or more, or leave it out for no deadline.');
}

export function repeated<T>(read: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, read(text)];
}

function amountOf(text: string): number {
  const quantity = parseQuantity(text);
  return quantity ? toNumber(quantity) : 0;
}

export const cpus = checked(
  (text) => amountOf(text) >= 0.001 && amountOf(text) <= 10_000,
  'Give a number of CPUs, such as 4 or 0.5.',
);
export const memory = checked(
  (text) => amountOf(text) >= LEAST_MEMORY,
  'Give an amount with its unit, such as 16Gi or 512Mi.',
);
export const image = checked(
  (text) => /^[\w][\w.:/@-]*$/.test(text),
  "Give an image's name, such as rayproject/ray:2.61.0.",
);
export const objectName = checked(
  isDnsSubdomain,
  'Give a name of lower-case letters, digits, dots and hyphens.',
);
export const resourceName = checked(
  (text) => text.includes('/') && isLabelKey(text),
  'Give a resource, such as amd.com/gpu.',
);
export const jobName = checked(
  (text) => isServiceName(text) && text.length <= MAX_NAME_LENGTH,
  `Give at most ${MAX_NAME_LENGTH} lower-case letters, digits and hyphens, starting with a letter.`,
);

function splitAt(text: string, separator: string): [string, string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

export function label(text: string, earlier?: Labels): Labels {
  const [key, given] = splitAt(text, '=');
  if (given !== undefined && isLabelKey(key) && isLabelValue(given)) return { ...earlier, [key]: given };
  throw new InvalidArgumentError(
    'Give KEY=VALUE, each of at most 63 letters, digits, dots, hyphens and underscores.',
  );
}

export function variable(text: string, earlier?: Labels): Labels {
  const [name, given = Object.hasOwn(process.env, name) ? process.env[name] : undefined] = splitAt(text, '=');
  if (!/^[A-Za-z_]\w*$/.test(name))
    throw new InvalidArgumentError('Give NAME=VALUE, with a name of letters, digits and underscores.');
  if (given === undefined) throw new InvalidArgumentError(`${name} is not set here, so give ${name}=VALUE.`);
  return { ...earlier, [name]: given };
}

export function volume(text: string): { claim: string; path: string } {
  const [claim, path = ''] = splitAt(text, ':');
  if (isDnsSubdomain(claim) && /^\/[^:]+$/.test(path)) return { claim, path: posix.resolve(path) };
  throw new InvalidArgumentError(
    "Give a PersistentVolumeClaim's name and a path in the pods, such as data:/mnt/data.",
  );
}
