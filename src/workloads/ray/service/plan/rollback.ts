// On request, a Serve config that fails on the active cluster gives way to the last good one.
//
// The spec stays as the user wrote it: a GitOps tool would only apply the bad config again, without end.
import { parseSpec } from '../../../../api/schema.ts';
import {
  currentOf,
  HISTORY,
  type History,
  revisionHash,
  unpack,
} from '../../../../common/rollout/history.ts';
import { isDue } from '../../../../common/jobs.ts';
import { memoize } from '../../../../lib/memoize.ts';
import { type Cause, oneLine, stuck } from '../../../../plan/cause.ts';
import type { RayCluster, StoredClusterSpec } from '../../cluster/api/index.ts';
import { type RayService, rayServiceSpec } from '../api.ts';
import { AUTO_ROLLBACK, autoRollbackOf, ROLLED_BACK } from '../auto-rollback.ts';
import type { Validated } from '../observe.ts';
import { matchOf, REVISION, revisionFor } from '../revisions.ts';
import { serviceRollout } from '../rollout.ts';
import { digestOf, readServeConfig, type ServeConfig } from '../serve-config.ts';
import { APPLICATION_FAILED, type ClusterPlan } from './cluster.ts';
import type { ServicePlan } from './running.ts';

const hashOf = memoize((service: RayService) => revisionHash(serviceRollout, service));

/** Newest first. */
const goodRevisions = memoize((history: History) => {
  const contents = unpack(history);
  return history.revisions.toReversed().flatMap(({ number, hash, completed }) => {
    const content = completed ? contents.get(hash) : undefined;
    const { spec } = parseSpec(rayServiceSpec, content);
    const config = spec && readServeConfig(spec).config;
    return config ? { number, config, cluster: content?.rayClusterConfig as StoredClusterSpec } : [];
  });
});

/** A Serve config may need the image that it ran with. Groups that were added since do no harm. */
function ranOn(active: RayCluster, cluster: StoredClusterSpec): boolean {
  const [has, then] = [REVISION.read(active), revisionFor(cluster)];
  const isPart =
    has?.cluster === then.cluster && then.groups.every((group, index) => group === has.groups[index]);
  return isPart || matchOf(active, then) !== undefined;
}

/** What the active cluster runs in place of the spec's config, if the service is rolled back. */
export function rollbackOf({ service }: Validated): { config: ServeConfig; cause: Cause } | undefined {
  const [rolledBack, history] = [ROLLED_BACK.read(service), HISTORY.read(service)];
  if (!rolledBack || !history || !autoRollbackOf(service) || rolledBack.hash !== hashOf(service))
    return undefined;
  const good = goodRevisions(history).find(({ number }) => number === rolledBack.to);
  const next = `Correct spec.serveConfigV2, or run: muster rollout undo rayservice/${service.metadata.name}`;
  return good && { config: good.config, cause: stuck('RolledBack', rolledBack.message, { next }) };
}

/**
 * Saves the decision to roll back, or clears one that no longer holds. The next pass acts on it.
 * `active` is given only while that cluster is meant to run the spec's config.
 */
export function planRollback(observed: Validated, active: ClusterPlan | undefined): ServicePlan {
  const { service, spec, seen } = observed;
  if (ROLLED_BACK.read(service))
    return rollbackOf(observed) ? {} : { commit: { annotations: { [ROLLED_BACK.key]: null } } };

  const [request, history] = [autoRollbackOf(service), HISTORY.read(service)];
  const { config } = readServeConfig(spec);
  if (!request || !history || !config || !active?.cause || active.sentAt === undefined) return {};
  // A config that has worked is not to blame for what happens later, such as the loss of a node.
  const current = currentOf(history);
  if (current.completed || current.hash !== hashOf(service)) return {};
  const dueAt = request.deadline && active.sentAt + request.deadline;
  const hasFailed = active.cause.reason === APPLICATION_FAILED;
  if (!hasFailed && !(active.isDeploying && isDue(dueAt, seen.now)))
    return { wakeAt: isDue(dueAt, seen.now) ? undefined : dueAt };

  const good = goodRevisions(history).find(({ cluster }) => ranOn(active.cluster, cluster));
  if (good && digestOf(good.config) === digestOf(config)) return {};
  if (!good) {
    const message = `${active.cause.message}; no earlier revision has run on this cluster, so it is not rolled back`;
    return { cause: { ...active.cause, message: oneLine(message) } };
  }
  const what = hasFailed ? 'failed' : `was not running within its ${AUTO_ROLLBACK}`;
  const message = `went back to the Serve config of revision ${good.number}, since revision ${current.number} ${what}: ${active.cause.message}`;
  return { commit: { annotations: ROLLED_BACK.write({ hash: current.hash, to: good.number, message }) } };
}
