import { type ByCause, CAUSE_WORDS, GPU_CAUSES, totalOf } from '../../common/gpus/account.ts';
import { table } from '../terminal/text.ts';

export const gpuCount = (count: number): string => String(Number(count.toFixed(2)));

/** With enough decimals that a few seconds do not read as nothing. */
export function gpuHours(seconds: number): string {
  const hours = seconds / 3600;
  return hours === 0 ? '0' : hours.toFixed(hours >= 100 ? 0 : hours >= 1 ? 1 : hours >= 0.1 ? 2 : 3);
}

export function percent(part: number, whole: number): string {
  const share = Math.round((100 * part) / whole);
  return share === 0 && part > 0 ? '<1%' : `${share}%`;
}

/** Empty if no GPU was held. */
export function gpuTimeLines(seconds: ByCause): string[] {
  const total = totalOf(seconds);
  const rows = GPU_CAUSES.flatMap((cause) => {
    const part = seconds[cause];
    return part ? [[CAUSE_WORDS[cause], gpuHours(part), percent(part, total)]] : [];
  });
  return total > 0 ? table([['CAUSE', 'GPU-HOURS', 'SHARE'], ...rows, ['in all', gpuHours(total)]]) : [];
}
