import { isOfKind, type Kind } from '../../api/kind.ts';
import { type Draft, type KubeObject, labelOf, type Labels, type Problem } from '../../api/objects.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Gang } from './gang.ts';

/** An object that stands for a gang. It is created before the pods, and the workload owns it. */
export interface GangObject {
  kind: Kind;
  draft: Draft & { spec?: unknown };
  /** The dotted paths that follow the gang, such as `spec.minMember`. The rest is left to the scheduler. */
  owns: readonly string[];
  /** Those of `owns` that an older CRD lacks. There they are left out, with a warning. */
  newer?: readonly string[];
  /** Those of `owns` that are lists in which a field that the draft lacks is stale, and not the server's default. */
  exact?: readonly string[];
}

/** What to set on a pod. An undefined value changes nothing. */
export interface PodChanges {
  labels?: Partial<Labels>;
  annotations?: Partial<Labels>;
  priorityClassName?: string;
}

/** The parts of a `Gang` that not every scheduler has a counterpart for. */
export const GANG_FEATURES = ['queue', 'priorityClass', 'topology', 'timeoutSeconds', 'resources'] as const;
export type GangFeature = (typeof GANG_FEATURES)[number];

/** Translates gangs for one scheduler. Like a planner it is pure: no request, clock or randomness. */
export interface GangScheduler {
  /** As in `--batch-scheduler`. */
  name: string;
  /** The `spec.schedulerName` that pods get. Without one, pods and gangs are left as they are. */
  schedulerName?: string;
  /** The kinds of its objects. They are watched whenever the cluster serves them. */
  kinds: readonly Kind[];
  /** A gang that asks for any other feature gets a warning. */
  features: readonly GangFeature[];
  /** What the scheduler calls the gang, where that depends on what exists. The other functions get it as `gang.id`. */
  identify?(gang: Gang, seen: Seen): string | undefined;
  objects(gang: Gang, seen: Seen): GangObject[];
  podChanges(gang: Gang, role: string): PodChanges;
  /** What is wrong with the labels or annotations that it reads from the gang's owner. */
  problems?(gang: Gang): Problem[];
  /** The scheduler's own words for why it has not placed the gang. */
  whyWaiting?(gang: Gang, seen: Seen): string | undefined;
  /** Where to look, if it gives its reasons neither on the gang's object nor on its pods. */
  whereToLook?(gang: Gang): string | undefined;
  /** False while the gang waits in a queue. */
  isAdmitted?(gang: Gang, seen: Seen): boolean;
  /** Annotations for a resource that makes some of the gang's pods on its owner's behalf. */
  delegation?(gang: Gang): Labels;
  /** False for an object of its kinds that the scheduler made itself, which is never deleted. */
  isKept?(object: KubeObject): boolean;
  /** The scheduler that stands in for this one for a given gang, or why there is none. */
  choose?(gang: Gang): GangScheduler | Problem;
}

/** What a module named by `--plugin` exports as its default. */
export interface Plugin {
  schedulers: readonly GangScheduler[];
}

/** Kubernetes' own scheduler, which places pods one by one. */
export const defaultScheduler: GangScheduler = {
  name: 'default',
  kinds: [],
  features: [],
  objects: () => [],
  podChanges: () => ({}),
};

/** Lets each resource name its scheduler in a label. One without the label has no gang. */
export function chosenByLabel(label: string, schedulers: readonly GangScheduler[]): GangScheduler {
  const names = schedulers.map(({ name }) => name).join(', ');
  return {
    ...defaultScheduler,
    kinds: schedulers.flatMap(({ kinds }) => kinds),
    isKept: (object) =>
      schedulers.every(
        (scheduler) =>
          !scheduler.kinds.some((kind) => isOfKind(kind, object)) || (scheduler.isKept?.(object) ?? true),
      ),
    choose({ owner }) {
      const wanted = labelOf(owner, label);
      if (wanted === undefined) return defaultScheduler;
      const message = `there is no scheduler "${wanted}"; choose from ${names}`;
      return schedulers.find(({ name }) => name === wanted) ?? { field: `metadata.labels.${label}`, message };
    },
  };
}
