// State in a resource's annotations travels with its manifest, into a user's copy and through a restore from backup.
// A copy must start afresh, and a restored resource must carry on.
import { annotationOf, type KubeObject, labelOf } from '../api/objects.ts';
import { changes, isObject, parseJson, removalOf } from '../lib/json.ts';
import type { Commit, Controller, Plan } from './controller.ts';

type WithStatus = KubeObject & { status?: unknown };

/** Which resource the state was written for: `<UID>`, or `<UID>/<name of the restore that made it>`. */
const STATE_OF = 'muster.dev/state-of';
/** A finished job's status, since backups leave the status out. */
const FINAL_STATUS = 'muster.dev/final-status';
/** A workload's earlier specs, which only those who may read the workload may see. */
export const REVISIONS = 'muster.dev/revisions';
/** See `common/gpus/account.ts`. */
export const GPU_TIME = 'muster.dev/gpu-time';
const RESTORE_LABEL = 'velero.io/restore-name';
const KEPT_OF_EACH_END = 500;

/** Not to be passed on to children with the resource's other annotations. */
export const SHARED_STATE_ANNOTATIONS: readonly string[] = [STATE_OF, REVISIONS, GPU_TIME, FINAL_STATUS];

/** Whether Velero made this resource, or one that it is a copy of. */
export function restoreNameOf(object: KubeObject): string | undefined {
  return labelOf(object, RESTORE_LABEL);
}

function stampOf(resource: KubeObject): string {
  return [resource.metadata.uid, restoreNameOf(resource)].filter(Boolean).join('/');
}

function originOf(resource: WithStatus): 'own' | 'restored' | 'copied' {
  const [uid, earlierRestore] = annotationOf(resource, STATE_OF)?.split('/') ?? [];
  const restore = restoreNameOf(resource);
  // Format 1 has no stamp. A copy is then known by having state but no status.
  if (uid === undefined) return (resource.status ?? restore) ? 'own' : 'copied';
  if (uid === resource.metadata.uid) return 'own';
  return restore && restore !== earlierRestore ? 'restored' : 'copied';
}

/** What must be saved before the resource can be planned, if it is a copy or was restored. */
export function planStoredState(
  { stateAnnotations = [] }: Controller,
  resource: WithStatus,
): Plan<WithStatus> | undefined {
  const origin = originOf(resource);
  if (origin === 'copied') {
    const prefixes = [...stateAnnotations, ...SHARED_STATE_ANNOTATIONS];
    const inherited = Object.keys(resource.metadata.annotations ?? {}).filter((key) =>
      prefixes.some((prefix) => key.startsWith(prefix)),
    );
    return inherited.length > 0 ? { commit: { annotations: removalOf(inherited) } } : undefined;
  }
  const final = resource.status ? undefined : parseJson(annotationOf(resource, FINAL_STATUS));
  const status = isObject(final) ? final : undefined;
  if (origin === 'own' && !status) return undefined;
  return { commit: { status: true, annotations: { [STATE_OF]: stampOf(resource) } }, status };
}

/** A message can hold a whole log, and all of a resource's annotations share 256 KiB. */
function shortened(_key: string, value: unknown): unknown {
  return typeof value === 'string' && value.length > 2 * KEPT_OF_EACH_END
    ? `${value.slice(0, KEPT_OF_EACH_END)}…${value.slice(-KEPT_OF_EACH_END)}`
    : value;
}

/** Adds a finished job's status to a commit, and the stamp to any commit that changes annotations. */
export function withStoredState(
  controller: Controller,
  planned: WithStatus,
  commit: Commit | undefined,
): Commit | undefined {
  const final = controller.summarize?.(planned).outcome
    ? (annotationOf(planned, FINAL_STATUS) ?? JSON.stringify(planned.status, shortened))
    : null;
  const annotations = { ...commit?.annotations, [FINAL_STATUS]: final };
  if (!changes(annotations, planned.metadata.annotations)) return commit;
  return { ...commit, annotations: { ...annotations, [STATE_OF]: stampOf(planned) } };
}
