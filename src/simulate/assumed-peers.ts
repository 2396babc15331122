// What the cluster's other controllers would do about Muster's objects, if all went well.
import { type Job, jobs, pods } from '../api/core-kinds.ts';
import { isOfKind } from '../api/kind.ts';
import { isOwnedBy, type KubeObject } from '../api/objects.ts';
import { jobResult } from '../common/jobs.ts';
import { isFinished } from '../common/pods/state.ts';
import { valueAt } from '../lib/json.ts';
import { timestamp } from '../lib/time.ts';
import { assumeHealthy } from './assumed-health.ts';
import type { Simulation } from './simulation.ts';

const GATEWAY_API = 'gateway.networking.k8s.io/';
const CERT_MANAGER = 'cert-manager.io/';

function followSuspension(job: Job, { store, now, assume }: Simulation): void {
  const { startTime, active } = job.status ?? {};
  if (jobResult(job)) return;
  if (job.spec?.suspend && (startTime ?? active)) {
    for (const pod of store.list(pods))
      if (isOwnedBy(pod, job.metadata) && !isFinished(pod)) store.delete(pod);
    store.patch(job, { status: { active: null, ready: null, startTime: null } });
  } else if (
    !job.spec?.suspend &&
    !startTime &&
    !store.list(pods).some((pod) => isOwnedBy(pod, job.metadata) && !isFinished(pod))
  ) {
    assumeHealthy(job, store, now, assume.starts ?? (() => true));
  }
}

function trueConditions(types: readonly string[], object: KubeObject, now: number): object[] {
  return types.map((type) => ({
    type,
    status: 'True',
    reason: type,
    message: '',
    lastTransitionTime: timestamp(now),
    observedGeneration: object.metadata.generation,
  }));
}

function acceptance(object: KubeObject, now: number): object {
  const conditions = trueConditions(
    ['Accepted', object.kind === 'Gateway' ? 'Programmed' : 'ResolvedRefs'],
    object,
    now,
  );
  const parents = valueAt(object, ['spec', 'parentRefs']) as unknown[] | undefined;
  return parents ? { parents: parents.map((parentRef) => ({ parentRef, conditions })) } : { conditions };
}

/** Jobs follow their `suspend`, gangs are admitted, certificates issued, and gateways take up their routes. Says whether anything changed. */
export function playPeers(simulation: Simulation): boolean {
  const { store, now } = simulation;
  const { version } = store;
  for (const object of store.all()) {
    if (isOfKind(jobs, object)) followSuspension(object, simulation);
    else if (object.apiVersion.startsWith(GATEWAY_API))
      store.patch(object, { status: acceptance(object, now) });
    else if (object.apiVersion.startsWith(CERT_MANAGER))
      store.patch(object, { status: { conditions: trueConditions(['Ready'], object, now) } });
    else if (object.kind === 'PodGroup' && !valueAt(object, ['status', 'phase']))
      store.patch(object, { status: { phase: 'Inqueue' } });
  }
  return store.version !== version;
}
