import { pods } from '../../../api/core-kinds.ts';
import { controllerOf, isTerminating, type Pod } from '../../../api/objects.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type Connection, connections, type Workload } from '../api/workload.ts';
import { WORKLOAD } from '../labels.ts';

export interface Crew {
  /** Of its remote-mode clients. */
  connections: Connection[];
  /** Those that are not leaving. Each belongs to the workload or, if dedicated, to one of its connections. */
  workers: Pod[];
  /** Without `replicas`, there is a worker for each connection. */
  dedicated: boolean;
  wanted: number;
}

export function crewOf({ metadata, spec }: Workload, seen: Seen): Crew {
  const byName = { label: WORKLOAD, value: metadata.name };
  const links = seen
    .list(connections, byName)
    .filter((each) => each.metadata.namespace === metadata.namespace && !isTerminating(each));
  const owners = new Set([metadata.uid, ...links.map((each) => each.metadata.uid)]);
  const workers = seen
    .list(pods, byName)
    .filter((pod) => owners.has(controllerOf(pod)?.uid ?? '') && !isTerminating(pod));
  return {
    connections: links,
    workers,
    dedicated: spec?.replicas == null,
    wanted: spec?.replicas ?? links.length,
  };
}
