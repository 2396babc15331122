// A RayJob that was restored from a backup, or applied over its orphans, has no status. It goes on from what is left.
import * as z from 'zod';
import { jobs, pods, services } from '../../../api/core-kinds.ts';
import {
  annotationOf,
  isOwnerless,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../../api/objects.ts';
import { parseJson } from '../../../lib/json.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { restoreNameOf } from '../../../plan/stored-state.ts';
import { containersOf } from '../cluster/groups.ts';
import { rayClusters } from '../cluster/resource.ts';
import { ORIGIN_NAME_LABEL } from '../labels.ts';
import type { RayJob, RayJobStatus } from './api.ts';
import { jobOriginLabels, namePrefix, selectedCluster } from './blueprint.ts';
import { ATTEMPT } from './names.ts';
import type { Observed } from './observe.ts';
import { JOB_ID_ENV } from './submitter-state.ts';

const record = z.object({ rayClusterName: z.string(), jobId: z.string(), failed: z.int().min(0) }).partial();

/** The value of the annotation ATTEMPT. An attempt that is being removed leaves only the count. */
export function attemptRecord({
  jobDeploymentStatus,
  rayClusterName,
  jobId,
  failed = 0,
}: RayJobStatus): string {
  const isOver = jobDeploymentStatus === 'Retrying' || jobDeploymentStatus === 'Suspending';
  return JSON.stringify(isOver ? { failed } : { rayClusterName, jobId, failed });
}

function recordOn(object: KubeObject | undefined) {
  return record.safeParse(parseJson(object && annotationOf(object, ATTEMPT))).data;
}

/** The one cluster that may be adopted. Without a name to go by, a user's copy under another name is not it. */
function strayCluster(job: RayJob, seen: Seen) {
  const { metadata, spec = {}, status } = job;
  if (selectedCluster(spec) !== undefined) return undefined;
  const name = status?.startTime ? (status.rayClusterName ?? '') : recordOn(job)?.rayClusterName;
  if (name !== undefined) return name ? seen.get(rayClusters, name) : undefined;
  if (seen.list(rayClusters, { owner: metadata.uid }).length > 0) return undefined;
  const generated = new RegExp(`^${namePrefix(job)}(raycluster-)?[a-z0-9]{5}$`);
  return seen
    .list(rayClusters, { label: ORIGIN_NAME_LABEL, value: metadata.name })
    .filter((cluster) => isOwnerless(cluster) && generated.test(cluster.metadata.name))
    .toSorted(oldestFirst)[0];
}

/** A restored Job has a new selector, so it starts a second pod beside its restored one. Adopted, that one is deleted. */
function straySubmitterPods({ metadata: { name } }: RayJob, seen: Seen): Pod[] {
  const selector = Object.entries(seen.get(jobs, name)?.spec?.selector?.matchLabels ?? {});
  const isSelected = (pod: Pod) =>
    selector.length > 0 && selector.every(([key, value]) => labelOf(pod, key) === value);
  return seen
    .list(pods, { label: 'job-name', value: name })
    .filter((pod) => restoreNameOf(pod) && !isSelected(pod));
}

export function orphans(job: RayJob, seen: Seen): Patch[] {
  const { name } = job.metadata;
  const origin = Object.entries(jobOriginLabels(job.metadata));
  const ifOurs = <T extends KubeObject>(child: T | undefined) =>
    child && origin.every(([key, value]) => labelOf(child, key) === value) ? [child] : [];
  return [
    ...adopt(rayClusters, ifOurs(strayCluster(job, seen)), job),
    ...adopt(jobs, ifOurs(seen.get(jobs, name)), job),
    ...adopt(pods, straySubmitterPods(job, seen).flatMap(ifOurs), job),
    ...adopt(services, ifOurs(seen.get(services, `${name}-head-svc`)), job),
  ];
}

/** What a job that has never been planned takes over from an earlier one of its name. */
export function resumed({ job, spec, status, submitter, seen }: Observed): RayJobStatus {
  if (status.startTime) return {};
  const [cluster] = seen.list(rayClusters, { owner: job.metadata.uid });
  const recorded = recordOn(job) ?? recordOn(cluster);
  const rayClusterName = selectedCluster(spec) ?? cluster?.metadata.name ?? recorded?.rayClusterName;
  // Clusters from before the record have the ID only in their submitter.
  const template = submitter?.job?.spec?.template ?? cluster?.spec.headGroupSpec.template;
  const given = containersOf(template)
    .flatMap(({ env = [] }) => env)
    .findLast(({ name }) => name === JOB_ID_ENV)?.value;
  return {
    rayClusterName,
    jobId: rayClusterName && (recorded?.jobId ?? given?.replaceAll('$$', '$')),
    failed: recorded?.failed,
    startTime: cluster?.metadata.creationTimestamp,
  };
}
