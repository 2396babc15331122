import { withoutCondition } from '../../api/conditions.ts';
import type { Problem } from '../../api/objects.ts';
import { invalid } from '../../plan/cause.ts';
import type { Plan } from '../../plan/controller.ts';
import type { Children } from './children.ts';
import { revisionsOf } from './groups.ts';
import { Revisions } from './revisions.ts';
import { readRoster, rosterCommit } from './roster.ts';
import type { ModelServing } from './schema.ts';
import { observedStatus } from './status.ts';
import { survey } from './survey.ts';

/** The plan for an invalid spec. Running groups are left alone, and still counted. */
export function refuse(
  serving: ModelServing,
  problems: readonly Problem[],
  children: Children,
  now: number,
): Plan<ModelServing> {
  const roster = readRoster(serving);
  const revisions = new Revisions(serving, children.revisions, children.pods);
  const groups = survey(serving, roster, children, revisions);
  const status = observedStatus(serving, groups, now);
  // Beside a current generation, this field is taken to describe the spec.
  if (!revisions.isUpdate(status.updateRevision ?? '')) status.updateRevision = undefined;
  const cause = invalid('InvalidSpec', problems);
  // No group is unready, but that is not what anybody who waits for `Available` means.
  if (groups.length === 0)
    return { cause, status: { ...status, conditions: withoutCondition(status.conditions, 'Available') } };
  return {
    cause,
    status,
    commit: rosterCommit(serving, { ...roster, groups }),
    // What only Kthena's status vouches for must be stored before the correcting edit outdates that status.
    steps: [revisions.store(revisionsOf(groups, children.pods))],
  };
}
