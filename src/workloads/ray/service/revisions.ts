// What a cluster was made from, kept on the cluster. Edits are judged against this and never against the live
// spec, which the autoscaler, admission webhooks and people change.
//
// The hashes are stored, so any change to what goes into them rolls out a cluster on upgrade.
import * as z from 'zod';
import { canonical, specHash } from '../../../api/hash.ts';
import type { Labels, PodTemplate } from '../../../api/objects.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { isObject } from '../../../lib/json.ts';
import { memoize } from '../../../lib/memoize.ts';
import { MAX_INT32, type RayCluster, type StoredClusterSpec } from '../cluster/api/index.ts';
import { recreatingFields } from '../cluster/revisions.ts';

type StoredGroup = NonNullable<StoredClusterSpec['workerGroupSpecs']>[number];

const schema = z.object({
  /** Hashes of what only a new cluster can change: all but the groups, and each group. */
  cluster: z.string(),
  groups: z.array(z.string()),
  /** `minReplicas-maxReplicas` by group, as last applied. */
  bounds: z.record(z.string(), z.string()),
  /** Hashes, by field, of what neither rolls out nor is applied in place. */
  deferred: z.record(z.string(), z.string()),
  /** A spec that the cluster already differed from when it was taken over. It is reported, not rolled out. */
  excused: z.object({ hash: z.string(), generation: z.number().optional() }).optional(),
});

export type Revision = z.output<typeof schema>;
export const REVISION = jsonAnnotation('muster.dev/baseline', schema);

/** `grown` is the same but for groups added at the end. `held` has differed since a takeover. */
export type Match = 'same' | 'grown' | 'held';

export function boundsOf({ minReplicas = 0, maxReplicas = MAX_INT32 }: StoredGroup): string {
  return `${minReplicas}-${maxReplicas}`;
}

function deferredFieldsOf({ headGroupSpec, workerGroupSpecs = [] }: StoredClusterSpec): Labels {
  const placement = (path: string, { spec }: Partial<PodTemplate> = {}): [string, unknown][] => [
    [`${path}.template.spec.tolerations`, spec?.tolerations?.length && spec.tolerations],
    [`${path}.template.spec.schedulingGates`, spec?.schedulingGates?.length && spec.schedulingGates],
  ];
  const fields = [
    ...placement('headGroupSpec', headGroupSpec.template),
    ...workerGroupSpecs.flatMap(({ replicas, scaleStrategy, template }, index): [string, unknown][] => [
      [`workerGroupSpecs[${index}].replicas`, replicas],
      [`workerGroupSpecs[${index}].scaleStrategy`, scaleStrategy?.workersToDelete?.join()],
      ...placement(`workerGroupSpecs[${index}]`, template),
    ]),
  ];
  return Object.fromEntries(
    fields.filter(([, value]) => value).map(([path, value]) => [path, specHash(value)]),
  );
}

/** The revision of a cluster made from this spec. */
export const revisionFor = memoize((stored: StoredClusterSpec): Revision => {
  const { cluster, groups } = recreatingFields(stored);
  return {
    cluster: specHash(cluster),
    groups: groups.map(specHash),
    bounds: Object.fromEntries(
      (stored.workerGroupSpecs ?? []).map((group) => [group.groupName, boundsOf(group)]),
    ),
    deferred: deferredFieldsOf(stored),
  };
});

export function hashOf({ cluster, groups }: Revision): string {
  return specHash([cluster, groups]);
}

/** Undefined if only a new cluster can give what is wanted. */
export function matchOf(cluster: RayCluster | undefined, wanted: Revision): Match | undefined {
  const has = cluster && REVISION.read(cluster);
  if (!has) return undefined;
  if (has.excused?.hash === hashOf(wanted)) return 'held';
  if (has.cluster !== wanted.cluster || has.groups.some((group, index) => group !== wanted.groups[index]))
    return undefined;
  return has.groups.length === wanted.groups.length ? 'same' : 'grown';
}

/** The search is quadratic, so a longer list must match place by place. */
const MAX_SEARCHED = 1000;

/** Whether `live` has all of `wanted`. Webhooks insert list items anywhere, and typed clients drop false and zero. */
function contains(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    if (!Array.isArray(live)) return false;
    return wanted.every((item, index) =>
      Math.max(live.length, wanted.length) > MAX_SEARCHED
        ? contains(live[index], item)
        : live.some((candidate) => contains(candidate, item)),
    );
  }
  if (!isObject(wanted)) return live === wanted || (live === undefined && !wanted);
  return Object.entries(wanted).every(([key, value]) =>
    contains(isObject(live) ? live[key] : undefined, value),
  );
}

/** For a cluster that has no revision: whether its live spec could have come from this one. */
export function resembles(cluster: RayCluster, stored: StoredClusterSpec): boolean {
  const [live, wanted] = [recreatingFields(cluster.spec), recreatingFields(stored)];
  return live.groups.length === wanted.groups.length && contains(canonical(live), canonical(wanted));
}
