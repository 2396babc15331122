import type { Pod } from '../../../api/objects.ts';
import { oneLine } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { HEAD_GROUP } from '../labels.ts';
import type { RayCluster } from './resource.ts';
import { isForcedToUpgrade, maxUnavailable, ROLLOUT_ANNOTATION } from './rolling.ts';
import type { GroupPlan, Situation } from './situation.ts';
import { type Findings, isNewSpec, OUTDATED_PODS } from './status.ts';

export const ROLLING_OUT = 'RollingOut';

const GROUP_REMOVED = 'GroupRemoved';
const NAMES_SHOWN = 3;

/** Without sorting them all, since a large group may stay outdated for good. */
function firstNames(pods: readonly Pod[]): string[] {
  let first: string[] = [];
  for (const { metadata } of pods) {
    const last = first[NAMES_SHOWN - 1];
    if (last === undefined || metadata.name < last)
      first = [...first, metadata.name].toSorted().slice(0, NAMES_SHOWN);
  }
  return first;
}

function describe({ name, former, outdated }: GroupPlan): string {
  const count = outdated.length;
  const more = count > NAMES_SHOWN ? ` and ${count - NAMES_SHOWN} more` : '';
  const subject =
    name === HEAD_GROUP ? 'the head' : `${count} of ${former ? 'the removed ' : ''}group ${name}`;
  return `${subject} (${firstNames(outdated).join(', ')}${more})`;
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
    return { reason: GROUP_REMOVED, message };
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

/** An edit's effect is told once, for a CRD without conditions. Pods that a later edit will delete are a warning. */
export function outdatedEvents(outdated: Findings['outdated'], resource: RayCluster): Event[] {
  if (outdated?.reason === GROUP_REMOVED) return [{ type: 'Warning', ...outdated }];
  return outdated && isNewSpec(resource)
    ? [{ type: 'Normal', reason: OUTDATED_PODS, message: outdated.message }]
    : [];
}
