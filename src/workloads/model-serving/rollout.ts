// A ModelServing's numbered revisions are its roles. Those of `revisions.ts` are named by hash, and last only while in use.
import { findCondition, isTrue } from '../../api/conditions.ts';
import { ifStalled, itemsOf, without, withPresent } from '../../common/rollout/parts.ts';
import { applyMergePatch, valueAt } from '../../lib/json.ts';
import type { Progress, Rollout } from '../../plan/rollout.ts';
import type { ModelServing } from './api.ts';
import { ROLLOUT_HELD } from './status.ts';

const SIZE_AND_PACE = ['replicas', 'maxUnavailable', 'partition'];

const rolesIn = (spec: unknown) => valueAt(spec, ['template', 'roles']);

function progress({ status = {} }: ModelServing): Progress {
  const { conditions, replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  const message = `${updatedReplicas} of ${replicas} groups are updated, and ${availableReplicas} ready`;
  if (!isTrue(conditions, 'Available')) return { state: 'Progressing', message };
  const held = findCondition(conditions, ROLLOUT_HELD);
  if (held) return { state: 'Waiting', reason: held.reason, message: `${message}; ${held.message}` };
  return { state: updatedReplicas < replicas ? 'Progressing' : 'Complete', message };
}

export const servingRollout: Rollout<ModelServing> = {
  contentOf: ({ spec }) => ({ template: { roles: rolesIn(spec) } }),
  identify: (content) => itemsOf(rolesIn(content)).map((role) => without(role, SIZE_AND_PACE)),
  restore({ spec }, content) {
    const roles = withPresent(rolesIn(content), rolesIn(spec), 'name', SIZE_AND_PACE);
    return applyMergePatch(spec, { template: { roles } }) as object;
  },
  observedGeneration: ({ status }) => status?.observedGeneration,
  progress: (serving) => ifStalled(serving.status) ?? progress(serving),
};
