import { kindOf } from '../../api/kind.ts';
import { annotationOf, labelOf } from '../../api/objects.ts';
import type { Seen } from '../../plan/seen.ts';
import { type Gang, minMembers, type SubGangs, type Topology } from './gang.ts';
import { type PodGroup, reservedResources } from './objects.ts';
import type { GangObject, GangScheduler } from './scheduler.ts';

export const volcanoPodGroups = kindOf<PodGroup>('scheduling.volcano.sh/v1beta1', 'PodGroup');

const QUEUE_LABEL = 'volcano.sh/queue-name';
const QUEUE_ANNOTATION = 'scheduling.volcano.sh/queue-name';
const PRIORITY_LABEL = 'ray.io/priority-class-name';
const MODE_LABEL = 'volcano.sh/network-topology-mode';
const TIER_LABEL = 'volcano.sh/network-topology-highest-tier-allowed';

const nameOf = (gang: Gang) => gang.aliases?.volcano ?? gang.name;
const liveGroup = (gang: Gang, seen: Seen) => seen.get(volcanoPodGroups, nameOf(gang));

function queueOf({ queue, owner }: Gang): string | undefined {
  return queue || labelOf(owner, QUEUE_LABEL) || annotationOf(owner, QUEUE_ANNOTATION) || undefined;
}

function topologyOf({ topology, owner }: Gang): Topology | undefined {
  const [mode, tier] = [labelOf(owner, MODE_LABEL), labelOf(owner, TIER_LABEL)];
  return topology ?? (mode ? { mode, highestTierAllowed: tier ? Number(tier) : undefined } : undefined);
}

/** The CRD fills in the mode, and a field that we lack would be removed again on every pass. */
const withMode = (topology: Topology | undefined) =>
  topology && { ...topology, mode: topology.mode ?? 'hard' };

function subGroupPolicy({ name, labels, splitBy, size, count, topology }: SubGangs) {
  return {
    name,
    labelSelector: { matchLabels: labels },
    matchLabelKeys: splitBy,
    subGroupSize: size,
    minSubGroups: count,
    networkTopology: withMode(topology),
  };
}

function podGroup(gang: Gang, seen: Seen): GangObject {
  const queue = queueOf(gang);
  const spec = {
    minMember: minMembers(gang),
    minResources: reservedResources(gang, liveGroup(gang, seen)),
    priorityClassName: gang.priorityClass || labelOf(gang.owner, PRIORITY_LABEL) || undefined,
    networkTopology: withMode(topologyOf(gang)),
    subGroupPolicy: gang.subGangs?.length ? gang.subGangs.map(subGroupPolicy) : undefined,
    // Left unnamed, the queue is Volcano's to choose: its webhook may take the namespace's.
    ...(queue && { queue }),
  };
  return {
    kind: volcanoPodGroups,
    draft: { metadata: { name: nameOf(gang), labels: gang.labels, annotations: gang.annotations }, spec },
    owns: Object.keys(spec).map((field) => `spec.${field}`),
    newer: ['spec.networkTopology', 'spec.subGroupPolicy'],
    exact: ['spec.subGroupPolicy'],
  };
}

export const volcano: GangScheduler = {
  name: 'volcano',
  schedulerName: 'volcano',
  kinds: [volcanoPodGroups],
  features: ['queue', 'priorityClass', 'topology', 'resources'],
  objects: (gang, seen) => [podGroup(gang, seen)],

  podChanges: (gang, role) => ({
    labels: {
      [QUEUE_LABEL]: labelOf(gang.owner, QUEUE_LABEL),
      [PRIORITY_LABEL]: labelOf(gang.owner, PRIORITY_LABEL),
    },
    annotations: { 'scheduling.k8s.io/group-name': nameOf(gang), 'volcano.sh/task-spec': role },
  }),

  problems({ owner }) {
    const [mode, tier] = [labelOf(owner, MODE_LABEL), labelOf(owner, TIER_LABEL)];
    const problem = (label: string, message: string) => [{ field: `metadata.labels.${label}`, message }];
    if (!mode) return [];
    if (mode !== 'hard' && mode !== 'soft') return problem(MODE_LABEL, `must be hard or soft, not "${mode}"`);
    return tier && !/^\d{1,9}$/.test(tier)
      ? problem(TIER_LABEL, `must be a whole number, not "${tier}"`)
      : [];
  },

  isAdmitted: (gang, seen) => (liveGroup(gang, seen)?.status?.phase || 'Pending') !== 'Pending',

  whyWaiting(gang, seen) {
    const group = liveGroup(gang, seen);
    const { phase, conditions } = group?.status ?? {};
    // Volcano never clears its condition, so it is ignored once the group runs.
    if (phase === 'Running') return undefined;
    const refusal = conditions?.find(({ type, status }) => type === 'Unschedulable' && status === 'True');
    // Volcano quotes a pod picked at random, which would rewrite the workload's status for ever.
    const words = refusal?.message?.replace(/(Origin reason is) [^\s:]+:/, '$1:');
    if (phase !== 'Pending') return words;
    const queued = `queue ${group?.spec?.queue ?? 'default'} has not admitted it`;
    return words ? `${queued}: ${words}` : queued;
  },
};
