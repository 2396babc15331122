// Requests for one workload.
import type { KubeObject } from '../../api/objects.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { controllerFor, titleOf } from '../../inspect/planners.ts';
import { pathOf } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { explainForbidden } from '../rights.ts';

export function withRights<T>(act: () => Promise<T>): Promise<T> {
  return act().catch((error: unknown) => {
    throw explainForbidden(error);
  });
}

async function pathTo(snapshot: Snapshot, workload: KubeObject): Promise<string> {
  const kind = controllerFor(snapshot.planners, workload)?.kind;
  if (!kind) throw new UserError(`${titleOf(workload)} is not a workload of Muster's`);
  return pathOf((await snapshot.served(kind)) ?? kind, workload.metadata);
}

/** Throws if it is gone, even if another has taken its name. */
export async function reread(snapshot: Snapshot, workload: KubeObject): Promise<KubeObject> {
  const live = await snapshot.client.find<KubeObject>({ path: await pathTo(snapshot, workload) });
  if (live?.metadata.uid !== workload.metadata.uid) throw new UserError(`${titleOf(workload)} was deleted`);
  return live;
}

export async function patchWorkload(
  snapshot: Snapshot,
  workload: KubeObject,
  patch: object,
  query: { dryRun?: 'All' } = {},
): Promise<KubeObject> {
  return snapshot.client.json({
    method: 'PATCH',
    path: await pathTo(snapshot, workload),
    query: { ...query, fieldManager: 'muster-rollout' },
    headers: { 'content-type': 'application/merge-patch+json' },
    body: JSON.stringify(patch),
  });
}
