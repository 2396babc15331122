// Suspending, resuming and rerunning. An edit is worked out first and applied later, so that it can be forecast.
import { configMaps } from '../api/core-kinds.ts';
import { isOfKind, type Kind } from '../api/kind.ts';
import { isTerminating, type KubeObject } from '../api/objects.ts';
import { INSTALL_CRDS } from '../inspect/live/find-workload.ts';
import type { Snapshot } from '../inspect/live/snapshot.ts';
import type { Planners } from '../inspect/planners.ts';
import { hasStatus } from '../kube/errors.ts';
import { applyMergePatch, valueAt } from '../lib/json.ts';
import { ifAllowed, UserError } from '../lib/user-error.ts';
import type { Manifest } from '../simulate/store.ts';
import { referenceTo } from './names.ts';
import { rerunOf } from './rerun.ts';
import { explainForbidden, requireRights } from './rights.ts';
import { attachCode, codeOf, findCode } from './submit/stored-code.ts';
import { suspensionOf } from './suspension.ts';

const VERBS = ['suspend', 'resume', 'rerun'] as const;
export type Verb = (typeof VERBS)[number];

export interface Edit {
  verb: Verb;
  workload: KubeObject;
  /** The workload as it would be stored, or the new job of a rerun. */
  manifest: Manifest;
  /** What will happen, in a sentence or two. */
  effect: string;
  /** A merge patch. A rerun has none. */
  patch?: object;
  /** False if the workload is so already. */
  isNeeded: boolean;
}

/** Throws if the verb does not apply to the workload as it is, and says what to do instead. */
export function editFor(
  verb: Verb,
  workload: KubeObject,
  planners: Planners,
  options: { name?: string } = {},
): Edit {
  if (isTerminating(workload)) throw new UserError(`${referenceTo(workload)} is being deleted`);
  if (verb === 'rerun') {
    const manifest = rerunOf(workload, planners, options.name);
    const effect = `A new job, ${referenceTo(manifest)}, runs with the spec of ${referenceTo(workload)}.`;
    return { verb, workload, manifest, effect, isNeeded: true };
  }
  const { isSuspended, patch, effect } = suspensionOf(workload, verb === 'suspend', planners);
  const isNeeded = isSuspended !== (verb === 'suspend');
  const { apiVersion, kind, metadata } = workload;
  const { name, namespace, labels, annotations } = metadata;
  const spec = valueAt(workload, ['spec']);
  const live = { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec };
  const manifest = applyMergePatch(live, isNeeded ? patch : {}) as Manifest;
  return { verb, workload, manifest, effect, patch, isNeeded };
}

/** Those that would do something now. */
export function verbsFor(workload: KubeObject, planners: Planners): Verb[] {
  return VERBS.filter((verb) => ifAllowed(() => editFor(verb, workload, planners).isNeeded));
}

/** At the manifest's own version, which decides how an MPIJob runs. */
export async function servedKindOf(snapshot: Snapshot, manifest: Manifest): Promise<Kind> {
  const defined = snapshot.planners.definitions.find(({ kind }) => isOfKind(kind, manifest))?.kind;
  const version = manifest.apiVersion.split('/').at(-1) ?? '';
  const served = defined && (await snapshot.served({ ...defined, version, fallbackVersions: [] }));
  if (served) return served;
  throw new UserError(`the cluster does not know ${manifest.kind} (${manifest.apiVersion}); ${INSTALL_CRDS}`);
}

/** For the error of creating a job. */
export function explainRefusal(error: unknown, job: Manifest): unknown {
  if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') return explainForbidden(error);
  const it = referenceTo(job);
  return new UserError(
    `${it} exists already; choose another --name, or run it again with: muster rerun ${it}`,
  );
}

async function createRerun(
  { client }: Snapshot,
  kind: Kind,
  { workload, manifest }: Edit,
): Promise<KubeObject> {
  const [name, { namespace }] = [codeOf(manifest), manifest.metadata];
  if (name) await requireRights(client, namespace, [{ verb: 'patch', kind: configMaps }]);
  if (name && !(await findCode(client, { name, namespace })))
    throw new UserError(
      `the code of ${referenceTo(workload)} is no longer in ConfigMap ${name}; submit it again`,
    );
  const job = await client.create(kind, manifest);
  await attachCode(client, job);
  return job;
}

/** Returns the workload as it now is, or the new job of a rerun. */
export async function applyEdit(snapshot: Snapshot, edit: Edit): Promise<KubeObject> {
  const { workload, manifest, patch, isNeeded } = edit;
  if (!isNeeded) return workload;
  try {
    const kind = await servedKindOf(snapshot, manifest);
    if (!patch) return await createRerun(snapshot, kind, edit);
    // With the UID, it cannot reach another workload that has since taken the name.
    const guarded = applyMergePatch(patch, { metadata: { uid: workload.metadata.uid } }) as object;
    return await snapshot.client.patch(kind, workload.metadata, guarded);
  } catch (error) {
    throw explainRefusal(error, manifest);
  }
}
