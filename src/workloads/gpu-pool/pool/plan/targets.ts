// What a rollout replaces. GPUNodes and workloads replace their own pods once a batch has admitted them.
import { nodes, pods } from '../../../../api/core-kinds.ts';
import type { Kind } from '../../../../api/kind.ts';
import { annotationOf, isOwnerless, type KubeObject, labelOf, type Pod } from '../../../../api/objects.ts';
import { whyStuck } from '../../../../common/pods/diagnosis.ts';
import { isAvailable, isLive } from '../../../../common/pods/state.ts';
import { type Action, annotate } from '../../../../plan/actions.ts';
import { type Cause, stalledCause } from '../../../../plan/cause.ts';
import { COMPONENT, ENABLED, POOL, SKIP } from '../../names.ts';
import { gpuNodes } from '../../node/api.ts';
import { hypervisorOf } from '../../node/observe.ts';
import { whyNodeIsDown } from '../../node/status.ts';
import {
  admissionOf,
  admittedTo,
  configOfPod,
  hasConfig,
  presumedBatch,
  type RolloutState,
} from '../../rollout-state.ts';
import { workloads } from '../../workload/api.ts';
import {
  admissionOfWorkload,
  configOf,
  hashLabel,
  observe as observeWorkload,
} from '../../workload/observe.ts';
import type { Observed } from '../observe.ts';

/** A node, a workload or a client pod. */
export interface Target {
  /** Named in the cause while it blocks the rollout. The oldest is replaced first. */
  object: KubeObject;
  /** The config that it is admitted to, and the batch that admitted it or 0. */
  hash: string;
  batch: number;
  /** It runs that config, and is healthy. */
  ready: boolean;
  /** Why it is not ready, if that is known. */
  cause?: Cause;
  /** Why it cannot be replaced, to follow its name: `has no owner to replace it`. */
  unreplaceable?: string;
  /** The user has taken it out of rollouts, so it is not waited for either. */
  skipped: boolean;
}

/** The targets of one component. */
export interface Targets {
  all: readonly Target[];
  /** Hashes that something other than a target still refers to. */
  alsoInUse?: readonly string[];
  /** Records that these targets may have the new config. It is safe to stop anywhere within. */
  admit(chosen: readonly Target[], batch: number): Action[];
  /** What else there is to do. `rolling`: replacing is allowed. `finished`: nothing is left to replace. */
  followUp?(state: { rolling: boolean; finished: boolean }): Action[];
  /** When `followUp` will have more to do. */
  wakeAt?: number;
}

export const isSkipped = (object: KubeObject): boolean => annotationOf(object, SKIP) === 'true';

/** Only a batch gives a pod any config but the entry one, so such a pod is taken to belong to the latest batch. */
export function podTarget(pod: Pod, state: RolloutState, hash = configOfPod(pod, state)): Target {
  const batch = hash === state.entry ? 0 : presumedBatch(hash, state);
  return { object: pod, hash, batch, ready: isAvailable(pod), cause: whyStuck(pod), skipped: isSkipped(pod) };
}

function admitByAnnotation(kind: Kind, { target }: RolloutState): Targets['admit'] {
  return (chosen, batch) => chosen.map(({ object }) => annotate(kind, object, admittedTo(target, batch)));
}

export function hypervisorTargets(observed: Observed, state: RolloutState): Targets {
  const { settings, seen } = observed;
  const all = observed.nodes.flatMap((object) => {
    const pod = hypervisorOf(object, settings, seen);
    const running = pod && configOfPod(pod, state);
    const { hash = running, batch = presumedBatch(running, state) } = admissionOf(object) ?? {};
    // It has never had a hypervisor, so there is nothing to replace.
    if (hash === undefined) return [];
    const down = whyNodeIsDown(seen.get(nodes, object.metadata.name));
    const ready = !down && pod !== undefined && running === hash && isAvailable(pod);
    const health = { ready, cause: down ?? stalledCause(object.status), unreplaceable: down && 'is down' };
    return { object, hash, batch, ...health, skipped: isSkipped(object) };
  });
  return { all, admit: admitByAnnotation(gpuNodes, state) };
}

export function workerTargets(observed: Observed, state: RolloutState): Targets {
  const { pool, settings, seen } = observed;
  const all = observed.workloads.flatMap((object) => {
    const member = observeWorkload(object, seen, settings);
    const { wanted, workers, revisionOf } = member;
    const admission = admissionOfWorkload(member, state);
    if (!admission || (object.spec?.isLocalGPU && wanted === 0)) return [];
    const serving = workers.filter((pod) => isAvailable(pod) && configOf(revisionOf(pod)) === admission.hash);
    const ready = serving.length >= Math.max(wanted, workers.length);
    return { object, ...admission, ready, cause: stalledCause(object.status), skipped: isSkipped(object) };
  });
  // A restore brings workers back before their workloads. Unless counted, the rollout would end and drop their configs.
  const orphaned = seen
    .list(pods, { label: COMPONENT, value: 'worker' })
    .filter((pod) => isOwnerless(pod) && isLive(pod) && !labelOf(pod, ENABLED))
    .flatMap((pod) => {
      const hash = configOf(hashLabel(pod));
      const isInPool = annotationOf(pod, POOL) === pool.metadata.name && hasConfig(state, hash);
      return isInPool ? { ...podTarget(pod, state, hash), unreplaceable: 'has no workload' } : [];
    });
  return { all: [...all, ...orphaned], admit: admitByAnnotation(workloads, state) };
}
