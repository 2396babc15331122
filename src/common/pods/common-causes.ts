// Ways to be stuck that any workload has, and that no pod's status shows.
import { findCondition } from '../../api/conditions.ts';
import { configMaps, events, type Job, jobs, pods, secrets } from '../../api/core-kinds.ts';
import { isSameResource, type Kind } from '../../api/kind.ts';
import { createdAt, isTerminating, type KubeObject, oldestFirst, type Pod } from '../../api/objects.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { ifAllowed } from '../../lib/user-error.ts';
import { stuck, type Wait } from '../../plan/cause.ts';
import type { Access, Controller } from '../../plan/controller.ts';
import { causeOfFailedCreate } from '../../plan/refusals.ts';
import type { Seen } from '../../plan/seen.ts';
import { causeOfMissing, whyStuckTerminating } from './diagnosis.ts';

const MOUNTING_TAKES = 10 * SECOND;
const CREATING_A_POD_TAKES = 5 * SECOND;
const FINALIZING_TAKES = MINUTE;

/** The Secrets and ConfigMaps without which the kubelet will not set the pod up. */
function* mountedBy({ spec }: Pod): Iterable<[Kind, string]> {
  for (const { secret, configMap, projected } of spec.volumes ?? []) {
    const direct = { configMap, secret: secret && { ...secret, name: secret.secretName } };
    for (const source of [direct, ...(projected?.sources ?? [])]) {
      if (source.secret?.name && !source.secret.optional) yield [secrets, source.secret.name];
      if (source.configMap?.name && !source.configMap.optional) yield [configMaps, source.configMap.name];
    }
  }
}

/** The kubelet reports a missing volume only in Events, so what a slow pod mounts is read by name. */
function missingMount(owned: readonly Pod[], seen: Seen): Wait {
  let wakeAt: number | undefined;
  const pending = owned.filter((pod) => pod.status?.phase === 'Pending' && !isTerminating(pod));
  for (const pod of pending.toSorted(oldestFirst)) {
    const sandbox = findCondition(pod.status?.conditions, 'PodReadyToStartContainers');
    if (sandbox?.status !== 'False') continue;
    const due = (parseTimestamp(sandbox.lastTransitionTime) ?? 0) + MOUNTING_TAKES;
    for (const [kind, name] of mountedBy(pod)) {
      if (seen.now < due) wakeAt = earliest(wakeAt, due);
      else if (ifAllowed(() => !seen.lookUp(kind, name, pod.metadata.namespace)))
        return { cause: causeOfMissing(pod, kind.kind, name) };
    }
  }
  return { wakeAt };
}

/** The Job controller reports a pod that admission refuses only in Events. */
function refusedPod(owned: readonly Job[], seen: Seen): Wait {
  const job = owned.find(({ metadata, spec, status }) => {
    const hasEnded =
      status?.succeeded || status?.conditions?.some((condition) => condition.status === 'True');
    return !hasEnded && !spec?.suspend && !status?.active && !metadata.deletionTimestamp;
  });
  if (!job) return {};
  const due = createdAt(job) + CREATING_A_POD_TAKES;
  if (seen.now < due) return { wakeAt: due };
  const event = ifAllowed(() => seen.warning?.(job, 'FailedCreate'));
  return event ? { cause: causeOfFailedCreate(job, event) } : {};
}

/** Why an object that was deleted a while ago is still there. */
export function heldByFinalizer({ kind, metadata }: KubeObject, now: number): Wait {
  const { name, namespace, finalizers = [], deletionTimestamp } = metadata;
  const deletedAt = parseTimestamp(deletionTimestamp);
  if (deletedAt === undefined || finalizers.length === 0) return {};
  if (now < deletedAt + FINALIZING_TAKES) return { wakeAt: deletedAt + FINALIZING_TAKES };
  const target = `${kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`;
  const next = `Check the controller that the finalizer belongs to. If that is gone for good, remove the finalizer with: kubectl edit ${target}`;
  const message = `${kind} ${name} was deleted, but is held by finalizer ${finalizers.join(' and ')}`;
  return { cause: stuck('StuckFinalizer', message, { next }) };
}

/** The controller, also reporting these causes when its own plan has none that is stuck. */
export function withCommonCauses(controller: Controller): Controller {
  const accessTo = (kind: Kind) => controller.uses.filter((each) => isSameResource(each.kind, kind));
  const [watchesPods, watchesJobs] = [pods, jobs].map((kind) => accessTo(kind).some(({ watch }) => watch));
  const lookedUp = watchesPods ? [secrets, configMaps].filter((kind) => accessTo(kind).length === 0) : [];
  const listsEvents: Access[] = watchesJobs ? [{ kind: events, verbs: ['list'] }] : [];

  function find(resource: KubeObject, seen: Seen, isWaiting: boolean): Wait[] {
    // A deletion that the planner is still working on is not stuck.
    if (isTerminating(resource)) return isWaiting ? [] : [heldByFinalizer(resource, seen.now)];
    const ownJobs = watchesJobs ? seen.list(jobs, { owner: resource.metadata.uid }) : [];
    const owners = watchesPods ? [resource, ...ownJobs] : [];
    const ownPods = owners.flatMap(({ metadata }) => seen.list(pods, { owner: metadata.uid }));
    return [
      missingMount(ownPods, seen),
      refusedPod(ownJobs, seen),
      isWaiting ? whyStuckTerminating(ownPods, seen.now) : {},
    ];
  }

  return {
    ...controller,
    uses: [...controller.uses, ...lookedUp.map((kind) => ({ kind })), ...listsEvents],
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      if (plan.cause?.stuck) return plan;
      const waits = find(resource, seen, plan.cause !== undefined);
      const cause = waits.find((wait) => wait.cause)?.cause ?? plan.cause;
      return { ...plan, cause, wakeAt: earliest(plan.wakeAt, ...waits.map(({ wakeAt }) => wakeAt)) };
    },
  };
}
