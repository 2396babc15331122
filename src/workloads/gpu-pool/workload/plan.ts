import { pods } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import { annotationOf, controllerOf, oldestFirst, type Pod } from '../../../api/objects.ts';
import { replaceFinishedAt } from '../../../common/crash-backoff.ts';
import { isDue } from '../../../common/jobs.ts';
import { whyAnyStuck } from '../../../common/pods/diagnosis.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { nextToReplace, startupProgress } from '../../../common/replicas.ts';
import { removalOf } from '../../../lib/json.ts';
import { earliest } from '../../../lib/time.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { type Wait, waiting } from '../../../plan/cause.ts';
import { generatedSchema, generatedSpec, ownerOf, SIZED_AT, workloadNameOf } from '../client/observe.ts';
import { unsupportedKeysOf } from '../client/validate.ts';
import { POOL } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import { admissionOf, admittedTo, hasConfig, revisionFor, type RolloutState } from '../rollout-state.ts';
import { awaitsTensorFusion, whyAnyNotPlaced } from '../shares/waiting.ts';
import { type Connection, connections, workloads } from './api.ts';
import { missingWorkers, WORKER_PORT } from './build.ts';
import { planHandBack } from './hand-back.ts';
import { admissionOfWorkload, configOf, noteInherited, type Observed, workerSpecHash } from './observe.ts';

/** The fields of a generated workload that later pods can change. */
const SIZING = generatedSchema.omit({ nodeAffinity: true });

/**
 * A generated workload follows its owner's newest pod, as when a StatefulSet asks for more. It never follows an older
 * one, so that pods do not undo each other's changes.
 */
export function planResize({ workload, seen }: Observed): Action | undefined {
  const owner = ownerOf(workload);
  const owned = owner ? seen.list(pods, { owner: owner.uid }) : [];
  const clients = owned.filter((pod) => workloadNameOf(pod) === workload.metadata.name);
  const newest = clients.sort(oldestFirst).at(-1);
  // Such annotations had TensorFusion size the workload, so the pod does not show its size.
  if (!newest || unsupportedKeysOf(newest).length > 0) return undefined;
  const createdAt = newest.metadata.creationTimestamp;
  const spec = SIZING.safeParse(generatedSpec.read(newest)).data;
  if (!spec || createdAt <= (annotationOf(workload, SIZED_AT) ?? '')) return undefined;
  const stored = SIZING.safeParse(workload.spec).data;
  if (specHash(spec) === specHash(stored)) return undefined;
  const cleared = removalOf(Object.keys(stored ?? {}));
  const metadata = { labels: { [POOL]: spec.poolName }, annotations: { [SIZED_AT]: createdAt } };
  return patch(workloads, workload, { metadata, spec: { ...cleared, ...spec } }, { atVersion: true });
}

/** The connection endpoint answers clients from this status. */
function connect(connection: Connection, worker: Pod | undefined): Action {
  const write = (status: object) => patch(connections, connection, { status }, { subresource: 'status' });
  if (!worker) return write({ phase: 'Pending', workerName: '', connectionURL: '' });
  const { name, resourceVersion } = worker.metadata;
  const address = `native+${worker.status?.podIP ?? ''}+${WORKER_PORT}+${name}-`;
  const earlier = connection.status?.connectionURL;
  const connectionURL = earlier?.startsWith(address) ? earlier : address + resourceVersion;
  return write({ phase: 'Running', workerName: name, connectionURL });
}

/** A connection keeps its worker while that is ready, and otherwise gets the one with the fewest connections. */
function planConnections({ connections: all, workers, dedicated }: Observed): Action[] {
  const ready = workers.filter(isAvailable).sort(oldestFirst);
  const byName = new Map(ready.map((pod) => [pod.metadata.name, { pod, load: 0 }]));
  if (dedicated) return all.map((each) => connect(each, byName.get(each.metadata.name)?.pod));

  const candidates = [...byName.values()];
  const workerOf = ({ status }: Connection) => byName.get(status?.workerName ?? '');
  for (const worker of all.map(workerOf)) if (worker) worker.load++;
  return all.toSorted(oldestFirst).map((connection) => {
    const kept = workerOf(connection);
    if (kept || candidates.length === 0) return connect(connection, kept?.pod);
    const idlest = candidates.reduce((best, each) => (each.load < best.load ? each : best));
    idlest.load++;
    return connect(connection, idlest.pod);
  });
}

/** Those that have ended, are surplus or await a scheduler that is gone, and outdated ones while no more than `percentage` of all are away. */
function workersToDelete(observed: Observed, isOutdated: (pod: Pod) => boolean, percentage: number): Pod[] {
  const { workload, workers, dedicated, wanted, seen } = observed;
  const isShared = (pod: Pod) => controllerOf(pod)?.uid === workload.metadata.uid;
  const ranked = workers
    .filter((pod) => isShared(pod) !== dedicated && !isDue(replaceFinishedAt(pod), seen.now))
    .filter((pod) => observed.settings.schedulerName !== undefined || !awaitsTensorFusion(pod))
    .sort((a, b) => startupProgress(b) - startupProgress(a) || oldestFirst(a, b));
  const staying = ranked.slice(0, wanted).sort(oldestFirst);
  const budget = { wanted, maxUnavailable: Math.max(Math.ceil((wanted * percentage) / 100), 1) };
  const judge = (pod: Pod) => ({ outdated: isOutdated(pod), available: isAvailable(pod) });
  const kept = new Set(staying);
  return [...workers.filter((pod) => !kept.has(pod)), ...nextToReplace(staying, budget, judge)];
}

/** Its admitted config. A workload that is new to Muster keeps what it runs, and one that runs nothing gets the entry one. */
function chooseConfig(observed: Observed, state: RolloutState): { hash: string; batch?: number } {
  const running = observed.workers.map((pod) => configOf(observed.revisionOf(pod)) ?? state.inherited);
  const { hash = running.find(Boolean), batch } = admissionOfWorkload(observed, state) ?? {};
  const isUsable = hash !== undefined && (hasConfig(state, hash) || running.includes(hash));
  return isUsable ? { hash, batch } : { hash: state.entry };
}

export function whyNotPlaced({ workers, localClients, settings, seen }: Observed): Wait {
  return settings.schedulerName ? {} : whyAnyNotPlaced([...workers, ...localClients], seen.now);
}

export function planWorkers(observed: Observed, pool: GpuPool, state: RolloutState) {
  const { workload, workers, wanted, revisionOf, seen } = observed;
  const { hash, batch } = chooseConfig(observed, state);
  const ofSpec = workerSpecHash(workload);
  const revision = `${hash}-${ofSpec}`;
  const isOutdated = (pod: Pod) => {
    const [itsConfig, itsSpec] = (revisionOf(pod) ?? revision).split('-');
    // A config that the pool no longer stores could not be built again, so it is no reason to replace a pod.
    return itsSpec !== ofSpec || (itsConfig !== hash && hasConfig(state, hash));
  };
  function* scale(): Iterable<Action> {
    yield* planConnections(observed);
    if (hasConfig(state, hash)) yield* planHandBack(observed, pool, revisionFor(state, hash));
    const percentage = pool.spec?.nodeManagerConfig?.nodePoolRollingUpdatePolicy?.batchPercentage ?? 100;
    for (const pod of workersToDelete(observed, isOutdated, percentage))
      yield remove(pods, pod, { owner: controllerOf(pod) });
    for (const draft of missingWorkers(observed, pool, revisionFor(state, hash))) yield keep(pods, draft);
  }

  const admission = admissionOf(workload)?.hash === hash ? {} : admittedTo(hash, batch);
  const serving = workers.filter((pod) => isAvailable(pod) && !isOutdated(pod)).length;
  const tooFew = waiting('WaitingForWorkers', `${serving} of ${wanted} workers are ready and current`);
  const placing = whyNotPlaced(observed);
  return {
    revision,
    commit: { annotations: { ...admission, ...noteInherited(observed, revision) } },
    steps: [scale()],
    cause: whyAnyStuck(workers) ?? placing.cause ?? (serving < wanted ? tooFew : undefined),
    wakeAt: earliest(placing.wakeAt, ...workers.map(replaceFinishedAt).filter((at) => !isDue(at, seen.now))),
  };
}
