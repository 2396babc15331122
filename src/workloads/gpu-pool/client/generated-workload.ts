// A client pod that names no workload gets one, shared with the other pods of its owner.
import { pods } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import { annotationOf, oldestFirst, type Pod } from '../../../api/objects.ts';
import { parseJson } from '../../../lib/json.ts';
import { type Action, keep, patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type Workload, workloads, type WorkloadSpec, workloadSpec } from '../api/workload.ts';
import { POOL, tf } from '../labels.ts';
import { ownerOf, weakReferenceTo, workloadNameOf } from './pods.ts';
import { unsupportedKeysOf } from './request.ts';

/** On a pod, from the webhook: the spec of the workload that it wants. */
export const GENERATED_SPEC = 'muster.dev/workload-spec';
/** On the workload: when the pod that last set its spec was created. */
export const SIZED_AT = 'muster.dev/sized-at';

const WANTED = workloadSpec.omit({ replicas: true, autoScalingConfig: true });
/** What later pods can change. */
const SIZING = WANTED.omit({ nodeAffinity: true });

function specWantedBy(pod: Pod): WorkloadSpec | undefined {
  return WANTED.safeParse(parseJson(annotationOf(pod, GENERATED_SPEC))).data;
}

/** Its workload is named after an owner that it lacks, as after a restore. That owner may yet adopt it. */
export function awaitsOwner(pod: Pod): boolean {
  return !ownerOf(pod) && pod.metadata.name.startsWith(`${workloadNameOf(pod) ?? ''}-`);
}

export function keepGeneratedWorkload(pod: Pod): Action[] {
  const [spec, name] = [specWantedBy(pod), workloadNameOf(pod)];
  if (!spec || !name || awaitsOwner(pod)) return [];
  const metadata = {
    name,
    labels: { [POOL]: spec.poolName ?? '' },
    annotations: { [tf('workload-mode')]: 'dynamic', [SIZED_AT]: pod.metadata.creationTimestamp },
    ownerReferences: [weakReferenceTo(pod, ownerOf(pod))],
  };
  return [keep(workloads, { metadata, spec }, { shared: true })];
}

/** Follows its owner's newest pod, as when a StatefulSet asks for more. Never an older one, so pods do not fight. */
export function resize(workload: Workload, seen: Seen): Action | undefined {
  const owner = ownerOf(workload);
  const clients = owner ? seen.list(pods, { owner: owner.uid }) : [];
  const newest = clients
    .filter((pod) => workloadNameOf(pod) === workload.metadata.name)
    .toSorted(oldestFirst)
    .at(-1);
  // With such keys it was TensorFusion that worked out the size, and the pod does not tell it.
  if (!newest || unsupportedKeysOf(newest).length > 0) return undefined;
  const spec = SIZING.safeParse(specWantedBy(newest)).data;
  if (!spec || newest.metadata.creationTimestamp <= (annotationOf(workload, SIZED_AT) ?? ''))
    return undefined;
  const stored = SIZING.safeParse(workload.spec).data;
  if (specHash(spec) === specHash(stored)) return undefined;
  const cleared = Object.fromEntries(Object.keys(stored ?? {}).map((key) => [key, null]));
  const metadata = {
    labels: { [POOL]: spec.poolName },
    annotations: { [SIZED_AT]: newest.metadata.creationTimestamp },
  };
  return patch(workloads, workload, { metadata, spec: { ...cleared, ...spec } }, { atVersion: true });
}
