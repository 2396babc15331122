// A job's code in the cluster: an archive cut into ConfigMaps. The first owns the others, and the job owns the first.
import { type ConfigMap, configMaps } from '../../api/core-kinds.ts';
import { createdAt, type KubeObject, type OwnerReference, podSpecsIn } from '../../api/objects.ts';
import { type Address, type Client, pathOf } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { MINUTE } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { referenceTo } from '../names.ts';

export const ARCHIVE_VOLUME = 'muster-archive';
/** On every part. The first has `uploading` until a job owns it. */
const CODE_LABEL = 'muster.dev/code';
/** A ConfigMap holds 1 MiB at most. */
const PART_BYTES = 1_000_000;
const UPLOAD_TIMEOUT = 5 * MINUTE;
const ABANDONED_AFTER = 24 * 60 * MINUTE;
const CONFLICT_RETRIES = 5;

/** Or every answer would bring the megabyte back. */
const onlyMetadata = (as: string) => ({
  accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json`,
});
const ONE = onlyMetadata('PartialObjectMetadata');

export interface Part {
  name: string;
  /** Sorted by this, the parts are in order. */
  key: string;
  bytes: Buffer;
}

export function partsOf(archive: Buffer, prefix: string): Part[] {
  return Array.from({ length: Math.ceil(archive.length / PART_BYTES) }, (_, index) => ({
    name: `${prefix}-${index}`,
    key: `part-${String(index).padStart(3, '0')}`,
    bytes: archive.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  }));
}

/** The name of the first part of the code that a job mounts, if it has any. */
export function codeOf(job: { spec?: unknown }): string | undefined {
  const volumes = podSpecsIn(job.spec).flatMap((spec) => spec.volumes ?? []);
  return volumes.find(({ name }) => name === ARCHIVE_VOLUME)?.projected?.sources?.[0]?.configMap?.name;
}

/** Not as a controller, since reruns share the code. To block a deletion would take a right that `edit` lacks. */
function plainOwner({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid };
}

export function findCode(client: Client, address: Address): Promise<KubeObject | undefined> {
  return client.find<KubeObject>({ path: pathOf(configMaps, address), headers: ONE });
}

/** `uploaded` gets the bytes that are stored so far. If this fails, call `removeCode`. */
export async function uploadCode(
  client: Client,
  namespace: string,
  parts: readonly Part[],
  { signal, uploaded }: { signal?: AbortSignal; uploaded?: (bytes: number) => void } = {},
): Promise<void> {
  let owner: OwnerReference | undefined;
  let total = 0;
  for (const { name, key, bytes } of parts) {
    const type = { apiVersion: 'v1', kind: configMaps.kind };
    const labels = { [CODE_LABEL]: owner ? 'part' : 'uploading' };
    const metadata = { name, labels, ownerReferences: owner && [owner] };
    const stored = await client.json<ConfigMap>({
      method: 'POST',
      path: pathOf(configMaps, { namespace }),
      headers: ONE,
      body: JSON.stringify({
        ...type,
        metadata,
        immutable: true,
        binaryData: { [key]: bytes.toString('base64') },
      }),
      timeout: UPLOAD_TIMEOUT,
      signal,
    });
    owner ??= plainOwner({ ...stored, ...type });
    uploaded?.((total += bytes.length));
  }
}

/** Deletes code that no job has come to own. */
export async function removeCode(client: Client, address: Address): Promise<void> {
  const code = await findCode(client, address);
  if (code && !code.metadata.ownerReferences?.length) await client.delete(configMaps, code.metadata);
}

/** Makes a job an owner of the code that it mounts, which then stays until its last owner has gone. */
export async function attachCode(client: Client, job: KubeObject & { spec?: unknown }): Promise<void> {
  const name = codeOf(job);
  if (!name) return;
  const address = { name, namespace: job.metadata.namespace };
  for (let tries = 1; ; tries++) {
    const code = await findCode(client, address);
    if (!code) throw new UserError(`ConfigMap ${name}, with the code of ${referenceTo(job)}, is gone`);
    const { resourceVersion, ownerReferences = [] } = code.metadata;
    const others = ownerReferences.filter(({ uid }) => uid !== job.metadata.uid);
    const labels = { [CODE_LABEL]: 'part' };
    const body = JSON.stringify({
      metadata: { resourceVersion, labels, ownerReferences: [...others, plainOwner(job)] },
    });
    const headers = { ...ONE, 'content-type': 'application/merge-patch+json' };
    try {
      await client.text({ method: 'PATCH', path: pathOf(configMaps, address), headers, body });
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || tries === CONFLICT_RETRIES) throw error;
    }
  }
}

/** A submit that was killed leaves code without an owner. It goes to its job if that was made, and else is deleted. */
export async function tidyAbandonedCode(
  client: Client,
  namespace: string,
  now: number,
  listJobs: () => Promise<(KubeObject & { spec?: unknown })[]>,
): Promise<void> {
  const { items } = await client.json<{ items: KubeObject[] | null }>({
    path: pathOf(configMaps, { namespace }),
    query: { labelSelector: `${CODE_LABEL}=uploading` },
    headers: onlyMetadata('PartialObjectMetadataList'),
  });
  const abandoned = (items ?? []).filter((code) => createdAt(code) + ABANDONED_AFTER < now);
  const jobs = abandoned.length > 0 ? await listJobs() : [];
  for (const { metadata } of abandoned) {
    const users = jobs.filter((job) => codeOf(job) === metadata.name);
    for (const job of users) await attachCode(client, job);
    if (users.length === 0) await removeCode(client, metadata);
  }
}
