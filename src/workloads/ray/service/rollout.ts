// A service's numbered revisions are its Serve config and its cluster config.
import { findCondition } from '../../../api/conditions.ts';
import { ifStalled, itemsOf, without, withPresent } from '../../../common/rollout/parts.ts';
import { ROLLOUT_PAUSED } from '../../../common/rollout/settings.ts';
import { isObject, type JsonObject, valueAt } from '../../../lib/json.ts';
import type { Progress, Rollout } from '../../../plan/rollout.ts';
import { GROUP_SIZE, groupsToKeep } from '../cluster/rollout.ts';
import { type RayService, READY, RECONCILING } from './api.ts';
import { ROLLED_BACK } from './auto-rollback.ts';
import { RUNNING } from './serve-api.ts';
import { summarize } from './status.ts';

const groupsIn = (spec: unknown) => valueAt(spec, ['rayClusterConfig', 'workerGroupSpecs']);

function contentWith(spec: unknown, groups: readonly JsonObject[]): JsonObject {
  const cluster = valueAt(spec, ['rayClusterConfig']);
  return {
    serveConfigV2: valueAt(spec, ['serveConfigV2']),
    rayClusterConfig: { ...(isObject(cluster) && cluster), workerGroupSpecs: groupsIn(spec) && groups },
  };
}

/** All that a CRD without conditions shows of a deployment. */
function whyApplicationsLag({ status }: RayService): Progress | undefined {
  const applications = Object.entries(status?.activeServiceStatus?.applicationStatuses ?? {});
  const [name, application] = applications.find(([, each]) => each.status !== RUNNING) ?? [];
  const state = application?.status === 'DEPLOY_FAILED' ? 'Stuck' : 'Progressing';
  return application && { state, message: `application ${name} is ${application.status}` };
}

function progress(service: RayService): Progress {
  const { conditions, activeServiceStatus: active } = service.status ?? {};
  const { state, rollout } = summarize(service);
  if (state.startsWith('Suspend')) return { state: 'Waiting', message: 'the service is suspended' };
  const rolledBack = ROLLED_BACK.read(service);
  if (rolledBack) return { state: 'RolledBack', message: rolledBack.message };
  const stalled = ifStalled(service.status);
  if (stalled) return stalled;
  const { reason, message } = findCondition(conditions, RECONCILING) ?? {};
  if (message) return { state: reason === ROLLOUT_PAUSED ? 'Waiting' : 'Progressing', reason, message };
  if (rollout) return { state: 'Progressing', message: `requests are moving: ${rollout}` };
  if (state !== 'Ready')
    return { state: 'Progressing', message: findCondition(conditions, READY)?.message ?? 'it is not ready' };
  const running = `every application runs on RayCluster ${active?.rayClusterName}`;
  return whyApplicationsLag(service) ?? { state: 'Complete', message: running };
}

export const serviceRollout: Rollout<RayService> = {
  contentOf: ({ spec }) => contentWith(spec, groupsToKeep(spec?.rayClusterConfig)),
  identify: (content) =>
    contentWith(
      content,
      itemsOf(groupsIn(content)).map((group) => without(group, GROUP_SIZE)),
    ),
  restore: ({ spec }, content) => ({
    ...spec,
    ...contentWith(content, withPresent(groupsIn(content), groupsIn(spec), 'groupName', GROUP_SIZE)),
  }),
  observedGeneration: ({ status }) => status?.observedGeneration,
  progress,
};
