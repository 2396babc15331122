import { oneLine } from '../../../model/cause.ts';
import { HEAD_GROUP } from '../labels.ts';
import { isForcedToUpgrade, maxUnavailable, ROLLOUT_ANNOTATION } from './rolling.ts';
import type { GroupPlan, Situation } from './situation.ts';
import type { Findings } from './status.ts';

export const ROLLING_OUT = 'RollingOut';

const NAMES_SHOWN = 3;

function describe({ name, former, outdated }: GroupPlan): string {
  const names = outdated.map(({ metadata }) => metadata.name).toSorted();
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  const subject =
    name === HEAD_GROUP ? 'the head' : `${names.length} of ${former ? 'the removed ' : ''}group ${name}`;
  return `${subject} (${names.slice(0, NAMES_SHOWN).join(', ')}${more})`;
}

/** Which pods were made from an earlier spec, and whether anything will replace them. */
export function outdatedPods(
  groups: readonly GroupPlan[],
  { cluster, settings }: Situation,
): Findings['outdated'] {
  const behind = groups.filter(({ outdated }) => outdated.length > 0);
  if (behind.length === 0) return undefined;
  const count = behind.reduce((sum, { outdated }) => sum + outdated.length, 0);
  const summary = `${count === 1 ? '1 pod is' : `${count} pods are`} outdated: ${behind.map(describe).join(', ')}`;
  if (behind.some(({ former }) => former)) {
    const message = `${oneLine(summary)}. The pods of a removed group go at the next edit of the spec`;
    return { reason: 'GroupRemoved', message };
  }
  const hasWorkers = behind.some(({ name }) => name !== HEAD_GROUP);
  const rolls = hasWorkers
    ? maxUnavailable(cluster, 1, settings) !== undefined
    : isForcedToUpgrade(cluster, settings);
  if (rolls) return { reason: ROLLING_OUT, message: oneLine(summary) };
  const remedy = hasWorkers
    ? `Delete them, or set the annotation ${ROLLOUT_ANNOTATION}`
    : 'Delete it to have it replaced';
  return { reason: 'TemplateChanged', message: `${oneLine(summary)}. ${remedy}` };
}
