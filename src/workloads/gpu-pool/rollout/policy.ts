import type { Problem } from '../../../api/objects.ts';
import { parseSchedule, type Schedule } from '../../../lib/cron.ts';
import { MINUTE, parseDuration } from '../../../lib/time.ts';
import type { PoolSpec } from '../api/pool.ts';
import type { ComponentName } from '../config-hash.ts';

export const POLICY_PATH = 'spec.nodeManagerConfig.nodePoolRollingUpdatePolicy';

export const SWITCHES = {
  hypervisor: 'autoUpdateHypervisor',
  worker: 'autoUpdateWorker',
  client: 'autoUpdateClient',
} as const;

export interface Policy {
  isOn(component: ComponentName): boolean;
  percentage: number;
  interval: number;
  maxDuration: number;
  /** Empty means at any time. */
  windows: readonly Schedule[];
  /** With any of these, the rest must not be acted on. */
  problems: Problem[];
}

function parseWindow(line: string): ReturnType<typeof parseSchedule> {
  const [, zone, expression = line] = /^\s*(?:CRON_)?TZ=(\S+)\s+(.*)$/s.exec(line) ?? [];
  if (expression.trim().startsWith('@every')) return { error: 'must name times, such as "* 1-4 * * 6"' };
  return parseSchedule(expression, zone);
}

export function policyOf(spec: PoolSpec): Policy {
  const given = spec.nodeManagerConfig?.nodePoolRollingUpdatePolicy;
  const problems: Problem[] = [];
  const complain = (field: string, message: string) =>
    void problems.push({ field: `${POLICY_PATH}.${field}`, message });

  const duration = (field: 'batchInterval' | 'maxDuration', fallback: string, least: number) => {
    const milliseconds = parseDuration(given?.[field] || fallback) ?? -1;
    if (milliseconds < least)
      complain(field, `must be a duration${least > 0 ? ' above zero' : ''}, such as "90s" or "1h30m"`);
    return milliseconds;
  };
  if (given?.batchPercentage === 0)
    complain('batchPercentage', 'must be from 1 to 100; to pause a rollout, turn off its autoUpdate switch');
  const windows = (given?.maintenanceWindow?.includes ?? []).flatMap((line, index) => {
    const { schedule, error } = parseWindow(line);
    if (error !== undefined) complain(`maintenanceWindow.includes[${index}]`, error);
    return schedule ?? [];
  });
  return {
    isOn: (component) => given?.[SWITCHES[component]] === true,
    percentage: given?.batchPercentage ?? 100,
    interval: duration('batchInterval', '1s', 0),
    maxDuration: duration('maxDuration', '10m', 1),
    windows,
    problems,
  };
}

/** The first moment, from `time` on, that lies in a minute which one of the windows matches. */
export function nextOpening({ windows }: Policy, time: number): number {
  if (windows.length === 0) return time;
  const minute = Math.floor(time / MINUTE) * MINUTE;
  return Math.max(time, Math.min(...windows.map((window) => window.next(minute - 1))));
}
