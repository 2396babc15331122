// What a cluster does to a pod in a `Simulation`, as the patch that would show it.
import { timestamp } from '../../src/lib/time.ts';

/** Kubernetes withdraws one that is two minutes old, or has no time, from a pod that is not terminating. */
export const disruptionTarget = (reason) => ({
  type: 'DisruptionTarget',
  status: 'True',
  reason,
  lastTransitionTime: timestamp(Date.now()),
});

/** A simulated pod goes at once, so a finalizer stands in for its node. */
const LEAVING = ['example.com/leaving'];

export const deleted = (_pod, now) => ({
  metadata: {
    finalizers: LEAVING,
    deletionTimestamp: timestamp(now + 30_000),
    deletionGracePeriodSeconds: 30,
  },
});

export const disrupted = (reason) => (pod, now) => ({
  ...deleted(pod, now),
  status: { conditions: [...pod.status.conditions, disruptionTarget(reason)] },
});
export const evicted = disrupted('EvictionByEvictionAPI');

export const onDeadNode = (_pod, now) => ({
  status: { conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(now) }] },
});

export const exits =
  (exitCode, reason = 'Error') =>
  (pod, now) => {
    const [first, ...rest] = pod.status.containerStatuses;
    const terminated = { exitCode, reason, ...first.state.running, finishedAt: timestamp(now) };
    const containerStatuses = [{ ...first, ready: false, state: { terminated } }, ...rest];
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(now) }];
    return { status: { phase: exitCode ? 'Failed' : 'Succeeded', conditions, containerStatuses } };
  };

/** By its kubelet, which marks it as a DisruptionTarget unless the pod is itself at fault. */
export const endedByKubelet = (isMarked) => (pod, now) => {
  const { status } = exits(137)(pod, now);
  const target = { type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' };
  return { status: { ...status, reason: 'Evicted', conditions: isMarked ? [target] : [] } };
};

export const gone = () => ({ metadata: { finalizers: null } });

export const avoidedBy = (pod) => preferences(pod, 'NotIn');
export const preferredBy = (pod) => preferences(pod, 'In');

function preferences({ spec }, wanted) {
  const terms = spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  const fields = terms.flatMap(({ preference }) => preference.matchFields ?? []);
  return fields.filter(({ operator }) => operator === wanted).flatMap(({ values }) => values);
}

export const attemptEnv = ({ spec }) =>
  spec.containers[0].env?.find(({ name }) => name === 'MUSTER_ATTEMPT')?.value;
