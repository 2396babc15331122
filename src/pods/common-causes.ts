// Two ways to be stuck that any workload has, and that no pod's status shows.
import { type Cause, stuck } from '../model/cause.ts';
import { findCondition } from '../model/conditions.ts';
import type { Controller } from '../model/controller.ts';
import { configMaps, jobs, pods, secrets } from '../model/core-kinds.ts';
import { type Kind, resourceNameOf } from '../model/kind.ts';
import { isTerminating, type KubeObject, oldestFirst, type Pod } from '../model/objects.ts';
import type { Seen } from '../model/seen.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../model/time.ts';
import { UserError } from '../model/user-error.ts';
import { causeOfMissing } from './stuck.ts';

interface Finding {
  cause?: Cause;
  wakeAt?: number;
}

const MOUNTING_TAKES = 10 * SECOND;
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

/** The kubelet tells of a missing volume only in Events, so what a slow pod mounts is read by name. */
function missingMount(owned: readonly Pod[], seen: Seen): Finding {
  let wakeAt: number | undefined;
  const pending = owned.filter((pod) => pod.status?.phase === 'Pending' && !isTerminating(pod));
  for (const pod of pending.toSorted(oldestFirst)) {
    const sandbox = findCondition(pod.status?.conditions, 'PodReadyToStartContainers');
    if (sandbox?.status !== 'False') continue;
    const due = (parseTimestamp(sandbox.lastTransitionTime) ?? 0) + MOUNTING_TAKES;
    for (const [kind, name] of mountedBy(pod)) {
      if (seen.now < due) wakeAt = earliest(wakeAt, due);
      else if (isAbsent(kind, name, pod, seen)) return { cause: causeOfMissing(pod, kind.kind, name) };
    }
  }
  return { wakeAt };
}

function isAbsent(kind: Kind, name: string, pod: Pod, seen: Seen): boolean {
  try {
    return !seen.lookUp(kind, name, pod.metadata.namespace);
  } catch (error) {
    // Without the right to look, the workload must still be planned.
    if (error instanceof UserError) return false;
    throw error;
  }
}

/** Why an object that was deleted a while ago is still there. */
export function heldByFinalizer({ kind, metadata }: KubeObject, now: number): Finding {
  const { name, namespace, finalizers = [], deletionTimestamp } = metadata;
  const deletedAt = parseTimestamp(deletionTimestamp);
  if (deletedAt === undefined || finalizers.length === 0) return {};
  if (now < deletedAt + FINALIZING_TAKES) return { wakeAt: deletedAt + FINALIZING_TAKES };
  const target = `${kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`;
  const next = `Check the controller that the finalizer belongs to. If that is gone for good, remove the finalizer with: kubectl edit ${target}`;
  const message = `${kind} ${name} was deleted, but is held by finalizer ${finalizers.join(' and ')}`;
  return { cause: stuck('StuckFinalizer', message, { next }) };
}

/** The controller, also telling of a missing Secret or ConfigMap and of a stuck finalizer when it knows no worse. */
export function withCommonCauses(controller: Controller): Controller {
  const accessTo = (kind: Kind) =>
    controller.uses.filter((each) => resourceNameOf(each.kind) === resourceNameOf(kind));
  const [watchesPods, watchesJobs] = [pods, jobs].map((kind) => accessTo(kind).some(({ watch }) => watch));
  const podsOf = ({ metadata }: KubeObject, seen: Seen) => seen.list(pods, { owner: metadata.uid });
  const lookedUp = watchesPods ? [secrets, configMaps].filter((kind) => accessTo(kind).length === 0) : [];

  function find(resource: KubeObject, seen: Seen): Finding {
    if (isTerminating(resource)) return heldByFinalizer(resource, seen.now);
    if (!watchesPods) return {};
    const owners = [resource, ...(watchesJobs ? seen.list(jobs, { owner: resource.metadata.uid }) : [])];
    return missingMount(
      owners.flatMap((owner) => podsOf(owner, seen)),
      seen,
    );
  }

  return {
    ...controller,
    uses: [...controller.uses, ...lookedUp.map((kind) => ({ kind }))],
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      if (plan.cause?.stuck) return plan;
      const { cause, wakeAt } = find(resource, seen);
      // A deletion that the planner is still working on is not stuck.
      if (isTerminating(resource) && plan.cause) return plan;
      return { ...plan, cause: cause ?? plan.cause, wakeAt: earliest(plan.wakeAt, wakeAt) };
    },
  };
}
