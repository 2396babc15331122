// What users ask of recovery: on the operator by flags, and on a workload by annotations.
import { annotationOf, type Metadata } from '../../api/objects.ts';
import { MINUTE, parseDuration, SECOND } from '../../lib/time.ts';
import { checkedSetting, type Flag, flagText, type Settings } from '../family.ts';
import type { Validator } from '../validation.ts';
import { historyOf } from './history.ts';

export const DISRUPTION_RETRIES = 'muster.dev/disruption-retries';
export const HANG_TIMEOUT = 'muster.dev/hang-timeout';
export const FORCE_DELETE_AFTER = 'muster.dev/force-delete-after';
/** Those that only a job reads. */
export const JOB_SETTINGS = [DISRUPTION_RETRIES, HANG_TIMEOUT];

const SHORTEST_HANG = 5 * SECOND;
const MOST_LOG_LINES = 200;

export interface RecoverySettings {
  /** For jobs whose annotation does not say. */
  disruptionRetries: number;
  /** Milliseconds for which a namespace's pods avoid a node that has failed one of them. */
  avoidNodesFor: number;
  /** Of each log in a job's history. */
  logLines: number;
}

export const DEFAULT_RECOVERY: RecoverySettings = {
  disruptionRetries: 0,
  avoidNodesFor: 30 * MINUTE,
  logLines: 40,
};

export const RECOVERY_FLAGS: readonly Flag[] = [
  {
    usage: '--disruption-retries <n>',
    description: 'restarts after an eviction or a lost node, for jobs that do not say (default: 0)',
  },
  {
    usage: '--avoid-nodes-for <duration>',
    description: "how long a namespace's new pods avoid a node that failed; 0 for never (default: 30m)",
  },
  {
    usage: '--history-log-lines <n>',
    description: `lines of each log that a job's history keeps, from 0 to ${MOST_LOG_LINES} (default: ${DEFAULT_RECOVERY.logLines})`,
  },
];

/** Undefined for text that is not valid. */
type Parse = (text: string) => number | undefined;

function countUpTo(most: number): Parse {
  return (text) => (/^\d+$/.test(text) && Number(text) <= most ? Number(text) : undefined);
}

function durationFrom(least: number): Parse {
  return (text) => {
    const duration = parseDuration(text);
    return duration !== undefined && duration >= least ? duration : undefined;
  };
}

const RETRIES = { parse: countUpTo(1_000_000), expected: 'a whole number of restarts, such as "3"' };
const DURATION = { parse: durationFrom(0), expected: 'a duration with its unit, such as "10m"' };
const FORMATS = {
  [DISRUPTION_RETRIES]: RETRIES,
  [HANG_TIMEOUT]: {
    parse: durationFrom(SHORTEST_HANG),
    expected: `a duration of ${SHORTEST_HANG / SECOND}s or more, such as "10m"`,
  },
  [FORCE_DELETE_AFTER]: DURATION,
};
type Key = keyof typeof FORMATS;

export function recoverySettings({ flags }: Settings): RecoverySettings {
  const read = (flag: string, value: unknown, { parse, expected }: typeof RETRIES) => {
    const text = flagText(value);
    return text
      ? parse(checkedSetting(flag, text, (each) => parse(each) !== undefined, expected))
      : undefined;
  };
  const lines = { parse: countUpTo(MOST_LOG_LINES), expected: `a number from 0 to ${MOST_LOG_LINES}` };
  const { disruptionRetries, avoidNodesFor, logLines } = DEFAULT_RECOVERY;
  return {
    disruptionRetries: read('--disruption-retries', flags.disruptionRetries, RETRIES) ?? disruptionRetries,
    avoidNodesFor: read('--avoid-nodes-for', flags.avoidNodesFor, DURATION) ?? avoidNodesFor,
    logLines: read('--history-log-lines', flags.historyLogLines, lines) ?? logLines,
  };
}

type Annotated = { metadata: Metadata };

/** A count, or milliseconds. Undefined if the annotation is missing or not valid. */
export function settingOf(workload: Annotated, key: Key): number | undefined {
  const text = annotationOf(workload, key);
  return text === undefined ? undefined : FORMATS[key].parse(text.trim());
}

/** `v` is at the top of the manifest. */
export function checkRecovery(v: Validator, workload: Annotated, keys = Object.keys(FORMATS) as Key[]): void {
  for (const key of keys) {
    const text = annotationOf(workload, key);
    if (text !== undefined && settingOf(workload, key) === undefined)
      v.add(`metadata.annotations.${key}`, `must be ${FORMATS[key].expected}, not ${JSON.stringify(text)}`);
  }
}

export function disruptionBudget(job: Annotated, operatorDefault: number): number {
  return settingOf(job, DISRUPTION_RETRIES) ?? operatorDefault;
}

export function disruptionsLeft(job: Annotated, operatorDefault: number, history = historyOf(job)): number {
  return Math.max(disruptionBudget(job, operatorDefault) - history.disruptions, 0);
}
