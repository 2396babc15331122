// `muster diff` for one manifest: a dry run of `kubectl apply`, and a simulation of what Muster would do next.
import { isOfKind, type Kind, resourceNameOf } from '../../api/kind.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../api/objects.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { applyMergePatch, parseJson, replacement } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { schemaFor, withDefaults } from '../../simulate/defaults.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims } from '../demand.ts';
import { INSTALL_CRDS } from '../live/find-workload.ts';
import { claimQueries, type Snapshot } from '../live/snapshot.ts';
import { controllerFor, titleOf } from '../planners.ts';
import { type Edit, type Impact, impactOf } from './impact.ts';
import { simulateEdit } from './simulate-edit.ts';

export interface DiffOptions {
  serverSide?: boolean;
  fieldManager?: string;
  forceConflicts?: boolean;
  maxPods: number;
  now: number;
  /** The objects of other kinds that are applied with it. */
  related: readonly Manifest[];
}

/** kubectl's three-way merge: the file's fields, and null for those that only the last applied file had. */
function mergePatchFor(live: KubeObject, manifest: Manifest): unknown {
  const applied = ({ spec, metadata }: Partial<Manifest>) => ({
    spec,
    metadata: { labels: metadata?.labels ?? {}, annotations: metadata?.annotations ?? {} },
  });
  return replacement(applied(parseJson(annotationOf(live, LAST_APPLIED)) ?? {}), applied(manifest));
}

/** What the API server would store. Undefined if it cannot say, as to a user who may only read. */
async function dryRunApply(
  client: Client,
  kind: Kind,
  { manifest, live }: Omit<Edit, 'stored'>,
  options: DiffOptions,
) {
  const { name = '', namespace } = manifest.metadata;
  const query = { dryRun: 'All', fieldValidation: 'Strict' };
  const patch = (type: string, body: unknown, more = {}) =>
    client.json<Manifest>({
      method: 'PATCH',
      path: pathOf(kind, { name, namespace }),
      query: { ...query, ...more },
      headers: { 'content-type': type },
      body: JSON.stringify(body),
    });
  try {
    const { serverSide, fieldManager = 'kubectl', forceConflicts: force } = options;
    if (serverSide) return await patch('application/apply-patch+yaml', manifest, { fieldManager, force });
    if (live) return await patch('application/merge-patch+json', mergePatchFor(live, manifest));
    return await client.create(kind, manifest, query);
  } catch (error) {
    if (!hasStatus(error, 400, 403, 404, 409, 422)) throw error;
    // A namespace that is not found may be in the same files.
    if (error.status === 404 || /cannot (patch|create) resource/.test(error.message)) return undefined;
    throw new UserError(`the API server would refuse ${titleOf(manifest)}: ${error.message}`);
  }
}

async function servedKindOf(manifest: Manifest, snapshot: Snapshot): Promise<Kind> {
  const defined = snapshot.planners.definitions.find(({ kind }) => isOfKind(kind, manifest))?.kind;
  const version = manifest.apiVersion.split('/').at(-1) ?? '';
  const served = defined && (await snapshot.served({ ...defined, version, fallbackVersions: [] }));
  if (served) return served;
  const crd = defined ? resourceNameOf(defined) : manifest.kind;
  throw new UserError(`the cluster does not serve ${crd} at ${version}; ${INSTALL_CRDS}`);
}

/** What applying a manifest would do. Throws if the API server would refuse it. */
export async function compare(manifest: Manifest, snapshot: Snapshot, options: DiffOptions): Promise<Impact> {
  const { planners, client } = snapshot;
  const { name = '', namespace } = manifest.metadata;
  const kind = await servedKindOf(manifest, snapshot);
  const live = await client.get(kind, { name, namespace });
  const answer = await dryRunApply(client, kind, { manifest, live }, options);
  const merged = live ? applyMergePatch(live, mergePatchFor(live, manifest)) : manifest;
  const stored = answer ?? (withDefaults(merged, schemaFor(manifest, planners.definitions)) as Manifest);
  return forecast({ manifest, stored, live }, answer !== undefined, snapshot, options);
}

/** What Muster would do once an edit is stored. `isChecked` says that the API server has accepted a dry run of it. */
export async function forecast(
  { manifest, stored, live }: Edit,
  isChecked: boolean,
  snapshot: Snapshot,
  options: DiffOptions,
): Promise<Impact> {
  const { planners } = snapshot;
  const { namespace } = manifest.metadata;
  const controller = controllerFor(planners, stored as KubeObject);
  if (controller) await snapshot.loadAround(controller, namespace, live);

  const simulate = (workload: Manifest) =>
    simulateEdit(snapshot.store.all(), workload, planners, {
      maxPods: options.maxPods,
      now: options.now,
      serves: (wanted, field) => snapshot.serves(wanted, field),
      // A new pod's name is not worth a request each. An evicted pod's owner is left out, so that no plan waits
      // for a replacement that nothing here would make.
      missed(wanted, ...address) {
        if (!['Pod', 'ReplicaSet', 'StatefulSet'].includes(wanted.kind)) snapshot.lookUp(wanted, ...address);
      },
    });
  const simulated = await snapshot.resolve(() => ({
    edited: simulate(stored),
    baseline: live && simulate(live),
  }));
  const lists = await Promise.all(claimQueries(namespace).map((query) => snapshot.tryList(query)));
  const claims = new Claims([...lists.flatMap((list) => list ?? []), ...options.related]);
  const impact = impactOf({ manifest, stored, live }, simulated, planners, claims);
  if (!isChecked)
    impact.notes.push("No dry run was possible, so the API server's own rules and webhooks are left out.");
  impact.notes.push(...snapshot.describeGaps());
  return impact;
}
