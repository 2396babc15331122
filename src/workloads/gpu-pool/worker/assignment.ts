// Tells each connection its worker. TensorFusion's connection endpoint answers clients from this status.
import { oldestFirst, type Pod } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { type Action, patch } from '../../../plan/actions.ts';
import { type Connection, connections } from '../api/workload.ts';
import type { Crew } from './crew.ts';
import { WORKER_PORT } from './worker-pod.ts';

function tell(connection: Connection, worker: Pod | undefined): Action {
  const address = worker && `native+${worker.status?.podIP ?? ''}+${WORKER_PORT}+${worker.metadata.name}-`;
  const earlier = connection.status?.connectionURL;
  const url = address && (earlier?.startsWith(address) ? earlier : address + worker.metadata.resourceVersion);
  const status = {
    phase: worker ? 'Running' : 'Pending',
    workerName: worker?.metadata.name ?? '',
    connectionURL: url ?? '',
  };
  return patch(connections, connection, { status }, { subresource: 'status' });
}

/** A connection keeps its worker while that is ready, and otherwise gets the one with the fewest. */
export function assignWorkers({ connections: all, workers, dedicated }: Crew): Action[] {
  const ready = new Map(
    workers
      .filter(isAvailable)
      .toSorted(oldestFirst)
      .map((pod) => [pod.metadata.name, pod]),
  );
  if (dedicated) return all.map((connection) => tell(connection, ready.get(connection.metadata.name)));

  const load = new Map([...ready.values()].map((pod) => [pod, 0]));
  const take = (pod: Pod | undefined) => pod && load.set(pod, (load.get(pod) ?? 0) + 1) && pod;
  const idlest = () =>
    [...load].reduce<[Pod?, number?]>((best, each) => (each[1] < (best[1] ?? Infinity) ? each : best), [])[0];
  const kept = new Map(
    all.map((connection) => [connection, take(ready.get(connection.status?.workerName ?? ''))]),
  );
  return all
    .toSorted(oldestFirst)
    .map((connection) => tell(connection, kept.get(connection) ?? take(idlest())));
}
