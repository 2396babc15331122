// Creates a job with its code. The code comes first, so that no pod ever holds a GPU while it waits for an upload.
import { configMaps, pods, secrets, serviceAccounts } from '../../api/core-kinds.ts';
import { type Kind, kindOf } from '../../api/kind.ts';
import { allContainers, type KubeObject, podSpecsIn } from '../../api/objects.ts';
import { clusterClock, ignoreApiError } from '../../inspect/live/operator-lease.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { hasStatus, isInDoubt } from '../../kube/errors.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { mpiJobs } from '../../workloads/mpi/api.ts';
import { rayJobs } from '../../workloads/ray/job/api.ts';
import { explainRefusal, servedKindOf } from '../edits.ts';
import { referenceTo } from '../names.ts';
import { explainForbidden, requireRights, type Right } from '../rights.ts';
import { queriesFor } from '../workload-watch.ts';
import { COMPANIONS } from './check.ts';
import { attachCode, codeOf, type Part, removeCode, tidyAbandonedCode, uploadCode } from './stored-code.ts';

export interface Submission {
  /** With its name and namespace. */
  job: Manifest;
  parts: readonly Part[];
  /** The other objects of its file. */
  others: readonly Manifest[];
}

const claims = kindOf('v1', 'PersistentVolumeClaim');
const kindOfOther = (other: Manifest) => COMPANIONS.find(({ kind }) => kind === other.kind) ?? configMaps;

function rightsFor(
  snapshot: Snapshot,
  kind: Kind,
  { job, parts, others }: Submission,
  follows: boolean,
): Right[] {
  const on = (what: Kind, ...verbs: Right['verb'][]) => verbs.map((verb) => ({ verb, kind: what }));
  const watched = queriesFor(job as KubeObject, snapshot.planners).flatMap((query) =>
    on(query.kind, 'list', 'watch'),
  );
  return [
    ...on(kind, 'create'),
    ...(parts.length > 0 ? on(configMaps, 'create', 'get', 'patch') : []),
    ...others.flatMap((other) => on(kindOfOther(other), 'create', 'patch')),
    ...(follows
      ? [...watched, ...on(pods, 'get'), { verb: 'get' as const, kind: pods, subresource: 'log' }]
      : []),
  ];
}

/** What the pods cannot start without. */
function* neededBy(job: Manifest): Iterable<[Kind, string | undefined]> {
  for (const spec of podSpecsIn(job.spec)) {
    yield [serviceAccounts, spec.serviceAccountName];
    for (const volume of spec.volumes ?? []) yield [claims, volume.persistentVolumeClaim?.claimName];
    for (const { secretRef } of allContainers(spec).flatMap(({ envFrom = [] }) => envFrom))
      if (!secretRef?.optional) yield [secrets, secretRef?.name];
  }
}

async function requireNeeded(client: Client, { job, others }: Submission): Promise<void> {
  const { namespace } = job.metadata;
  const needed = new Map(
    [...neededBy(job)].flatMap(([kind, name]) =>
      name ? [[`${kind.kind} ${name}`, { kind, name }] as const] : [],
    ),
  );
  for (const { kind, metadata } of others) needed.delete(`${kind} ${metadata.name}`);
  const missing = await Promise.all(
    [...needed].map(async ([title, { kind, name }]) => {
      const error = await client
        .text({ path: pathOf(kind, { namespace, name }) })
        .catch((each: unknown) => each);
      return hasStatus(error, 404) ? [title] : [];
    }),
  );
  if (missing.flat().length > 0)
    throw new UserError(
      `namespace ${namespace} has no ${missing.flat().join(' and no ')}, which the job's pods need`,
    );
}

/** Asks the cluster all that can be asked without a write. `follows` adds the rights to show progress and output. */
export async function checkInCluster(
  snapshot: Snapshot,
  submission: Submission,
  follows: boolean,
): Promise<void> {
  const [{ client }, { job }] = [snapshot, submission];
  const kind = await servedKindOf(snapshot, job);
  await requireRights(client, job.metadata.namespace, rightsFor(snapshot, kind, submission, follows));
  try {
    await client.create(kind, job, { dryRun: 'All' });
  } catch (error) {
    if (hasStatus(error, 404))
      throw new UserError(`there is no namespace ${job.metadata.namespace}; choose one with -n`);
    if (!hasStatus(error, 400, 403, 422) || explainForbidden(error) !== error)
      throw explainRefusal(error, job);
    throw new UserError(`the cluster would refuse the job: ${error.message}`);
  }
  await requireNeeded(client, submission);
}

async function tidy(snapshot: Snapshot, namespace: string): Promise<void> {
  const listJobs = async () =>
    (await Promise.all([rayJobs, mpiJobs].map((kind) => snapshot.list({ kind, namespace })))).flat();
  const now = await clusterClock(snapshot.client);
  await tidyAbandonedCode(snapshot.client, namespace, now(), listJobs).catch(ignoreApiError);
}

/** A create that got no answer may have happened. The name of its code tells this job from another of its name. */
async function createOnce(client: Client, kind: Kind, job: Manifest): Promise<KubeObject> {
  try {
    return await client.create(kind, job);
  } catch (error) {
    if (!isInDoubt(error)) throw error;
    const { name = '', namespace } = job.metadata;
    const found = await client.get(kind, { name, namespace }).catch(() => {
      throw new Unanswered(
        `${messageOf(error)}. See whether the job was created: muster status ${referenceTo(job)}`,
      );
    });
    if (found && codeOf({ spec: undefined, ...found }) === codeOf(job)) return found;
    throw error;
  }
}

class Unanswered extends UserError {}

interface Progress {
  signal?: AbortSignal;
  uploaded?: (bytes: number) => void;
  warn?: (text: string) => void;
}

/** If it fails, or `signal` aborts before the job is created, the code is removed again. */
export async function createJob(
  snapshot: Snapshot,
  { job, parts, others }: Submission,
  progress: Progress = {},
) {
  const { client } = snapshot;
  const { namespace = client.namespace } = job.metadata;
  const kind = await servedKindOf(snapshot, job);
  let created: KubeObject;
  try {
    if (parts.length > 0) await tidy(snapshot, namespace);
    await uploadCode(client, namespace, parts, progress);
    for (const other of others) {
      const metadata = { ...other.metadata, name: other.metadata.name ?? '', namespace };
      await client.apply(kindOfOther(other), { ...other, metadata });
    }
    progress.signal?.throwIfAborted();
    created = await createOnce(client, kind, job);
  } catch (error) {
    const [first] = parts;
    if (first && !(error instanceof Unanswered))
      await removeCode(client, { namespace, name: first.name }).catch(() => {});
    throw explainRefusal(error, job);
  }
  // The job runs either way, so the user must get to hear of it.
  await attachCode(client, created).catch((error: unknown) =>
    progress.warn?.(
      `the code will not be deleted with the job until a later submit repairs that: ${messageOf(error)}`,
    ),
  );
  return created;
}
