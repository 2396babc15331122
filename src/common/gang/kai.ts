// KAI's own pod grouper sizes a Ray cluster by minReplicas, gives all of a RayService's clusters one group and refuses
// some MPIJobs. So Muster keeps the PodGroup, with the settings that the grouper would have read.
import { specHash } from '../../api/hash.ts';
import { kindOf } from '../../api/kind.ts';
import { isDnsLabel } from '../../api/names.ts';
import { annotationOf, isOwnedBy, labelOf, type Metadata, type Resource } from '../../api/objects.ts';
import type { Seen } from '../../plan/seen.ts';
import { activeMembers, type Gang, minMembers, settingOf } from './gang.ts';
import type { GangObject, GangScheduler } from './scheduler.ts';

interface Size {
  name?: string;
  minMember?: number;
}

export const kaiPodGroups = kindOf<Resource<(Size & { subGroups?: Size[] }) | undefined, unknown>>(
  'scheduling.run.ai/v2alpha2',
  'PodGroup',
);

const NAME = 'kai-scheduler';
const QUEUE_LABEL = 'kai.scheduler/queue';
const POOL_LABEL = 'kai.scheduler/node-pool';
const PREEMPTIBILITY_LABEL = 'kai.scheduler/preemptibility';
const SUBGROUP_LABEL = 'kai.scheduler/subgroup-name';
const KEPT_LABEL = 'muster.dev/gang';
const SKIP_GROUPER = 'kai.scheduler/skip-podgrouper';
const DURATIONS = {
  preemptionDelay: 'kai.scheduler/preemption-delay',
  stalenessGracePeriod: 'kai.scheduler/staleness-grace-period',
};
const DURATION = /^(0|-?(\d{1,5}(\.\d{1,9})?(ns|us|µs|ms|s|m|h)){1,3})$/;

const label = (gang: Gang, key: string) => settingOf(gang, 'labels', key);
const annotation = (gang: Gang, key: string) => settingOf(gang, 'annotations', key);

/** The grouper knows Ray and MPIJob. It would take all of a ModelServing's groups for one. */
const isKnownToKai = ({ subGangs }: Gang) => subGangs === undefined;

function queueOf(gang: Gang): string | undefined {
  const [project, pool] = [label(gang, 'project'), label(gang, POOL_LABEL)];
  const ofProject = isKnownToKai(gang) && project && (pool ? `${project}-${pool}` : project);
  return gang.queue || label(gang, QUEUE_LABEL) || ofProject || undefined;
}

function priorityOf(gang: Gang): string | undefined {
  return (
    gang.priorityClass ||
    labelOf(gang.owner, 'ray.io/priority-class-name') ||
    label(gang, 'priorityClassName') ||
    gang.roles.map(({ spec }) => spec.priorityClassName).find(Boolean) ||
    (isKnownToKai(gang) ? 'train' : undefined)
  );
}

function topologyOf({ annotations = {} }: Pick<Metadata, 'annotations'> = {}) {
  const requiredTopologyLevel = annotations['kai.scheduler/topology-required-placement'];
  const preferredTopologyLevel = annotations['kai.scheduler/topology-preferred-placement'];
  if (!requiredTopologyLevel && !preferredTopologyLevel) return undefined;
  return { topology: annotations['kai.scheduler/topology'], requiredTopologyLevel, preferredTopologyLevel };
}

const subGroupName = (role: string) => (isDnsLabel(role) ? role : `role-${specHash(role)}`);

function podGroup(gang: Gang, name: string, seen: Seen): GangObject {
  const live = seen.get(kaiPodGroups, name)?.spec;
  // KAI evicts a gang that stays below its minimum for a minute. Only 0.17 and later can be told not to.
  const isSpared = gang.survivesLoss && seen.serves(kaiPodGroups, 'spec.stalenessGracePeriod');
  const placed = isSpared ? [] : activeMembers(gang, NAME).filter(({ spec }) => spec.nodeName);
  /** So a gang that grows has its minimum raised only as its new pods get nodes. */
  const minimum = (wanted: number, { minMember = 0 }: Size = {}, { length } = placed) =>
    live && placed.length > 0 ? Math.min(wanted, Math.max(minMember, length)) : wanted;

  const byName = new Map(gang.roles.map((role) => [subGroupName(role.name), role]));
  const subGroups = [...(isKnownToKai(gang) ? byName : [])].map(([name, { count, late, metadata }]) => ({
    name,
    minMember: minimum(
      late ? 0 : count,
      live?.subGroups?.find((each) => each.name === name),
      placed.filter((pod) => labelOf(pod, SUBGROUP_LABEL) === name),
    ),
    topologyConstraint: topologyOf(metadata),
  }));
  const spec = {
    minMember: Math.max(minimum(minMembers(gang), live), 1),
    subGroups: subGroups.length > 0 ? subGroups : undefined,
    queue: queueOf(gang) ?? 'default-queue',
    priorityClassName: priorityOf(gang),
    preemptibility: label(gang, PREEMPTIBILITY_LABEL),
    topologyConstraint: topologyOf(gang.owner.metadata),
    preemptionDelay: annotation(gang, DURATIONS.preemptionDelay),
    stalenessGracePeriod: annotation(gang, DURATIONS.stalenessGracePeriod) ?? (isSpared ? '-1s' : undefined),
  };
  const pool = label(gang, POOL_LABEL);
  const labels = { ...gang.labels, ...(pool && { [POOL_LABEL]: pool }), [KEPT_LABEL]: 'true' };
  return {
    kind: kaiPodGroups,
    draft: { metadata: { name, labels, annotations: gang.annotations }, spec },
    owns: Object.keys(spec).map((field) => `spec.${field}`),
    newer: ['preemptibility', 'topologyConstraint', ...Object.keys(DURATIONS)].map((key) => `spec.${key}`),
    exact: ['spec.subGroups'],
  };
}

/** Pods that the grouper has grouped go on in its group, and before 0.15, which added `minSubGroup`, it takes all pods. */
function isLeftToKai(gang: Gang, seen: Seen): boolean {
  if (!isKnownToKai(gang)) return false;
  if (seen.serves(kaiPodGroups) && !seen.serves(kaiPodGroups, 'spec.minSubGroup')) return true;
  // A user who sets the annotation has made a PodGroup too.
  if (annotation(gang, SKIP_GROUPER) === 'true') return true;
  return activeMembers(gang, NAME).some((pod) => annotationOf(pod, SKIP_GROUPER) !== 'true');
}

export const kai: GangScheduler = {
  name: NAME,
  schedulerName: NAME,
  kinds: [kaiPodGroups],
  features: ['queue', 'priorityClass'],

  identify(gang, seen) {
    if (isLeftToKai(gang, seen)) return undefined;
    const { owner, name, aliases } = gang;
    // KAI takes PodGroups of one name in different namespaces for the same. Earlier releases did not know that.
    const plain = seen.serves(kaiPodGroups) && seen.get(kaiPodGroups, name);
    if (plain && isOwnedBy(plain, owner.metadata)) return name;
    return `${name}-${specHash([owner.metadata.namespace, aliases?.[NAME] ?? name])}`;
  },

  objects: (gang, seen) => (gang.id ? [podGroup(gang, gang.id, seen)] : []),

  podChanges: (gang, role) => ({
    labels: {
      [QUEUE_LABEL]: queueOf(gang),
      [SUBGROUP_LABEL]: gang.id && isKnownToKai(gang) ? subGroupName(role) : undefined,
    },
    annotations: gang.id ? { 'pod-group-name': gang.id, [SKIP_GROUPER]: 'true' } : {},
  }),

  /** KAI cannot read any PodGroup while one has a malformed duration. */
  problems(gang) {
    const preemptibility = label(gang, PREEMPTIBILITY_LABEL);
    const problems = Object.values(DURATIONS).flatMap((key) => {
      const value = annotation(gang, key) ?? '0';
      const isValid = DURATION.test(value) && !(key === DURATIONS.preemptionDelay && value.startsWith('-'));
      const message = `must be a duration such as 90s or 5m, not "${value}"`;
      return isValid ? [] : [{ field: `metadata.annotations.${key}`, message }];
    });
    if (preemptibility && !/^(non-)?preemptible$/.test(preemptibility)) {
      const message = `must be preemptible or non-preemptible, not "${preemptibility}"`;
      problems.push({ field: `metadata.labels.${PREEMPTIBILITY_LABEL}`, message });
    }
    return gang.id ? problems : [];
  },

  isKept: (group) => labelOf(group, KEPT_LABEL) !== undefined,
};
