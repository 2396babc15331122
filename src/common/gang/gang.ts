import {
  isTerminating,
  type KubeObject,
  type Labels,
  type Metadata,
  type Pod,
  type PodSpec,
} from '../../api/objects.ts';
import {
  type Amounts,
  parseAmounts,
  type ResourceList,
  scaleAmounts,
  sumAmounts,
} from '../../lib/quantity.ts';
import { effectiveRequests } from '../pods/requests.ts';
import { isFinished } from '../pods/state.ts';

/** Pods made from one template. */
export interface GangRole {
  name: string;
  /** How many of them the gang needs in order to start. More may exist. */
  count: number;
  /** The final spec, with every injected container. */
  spec: PodSpec;
  /** The labels and annotations that all of them have. */
  metadata?: Pick<Metadata, 'labels' | 'annotations'>;
  /** Created only once the others run. Room is reserved for it, but waiting for it would deadlock the gang. */
  late?: boolean;
}

/** How close together in the network pods must be. */
export interface Topology {
  mode?: string;
  highestTierAllowed?: number;
  highestTierName?: string;
}

/** Smaller gangs inside a gang: the pods with `labels`, split by the values of `splitBy`. */
export interface SubGangs {
  name: string;
  labels: Labels;
  splitBy: readonly string[];
  /** Pods in each. */
  size: number;
  /** How many of them the gang needs in order to start. */
  count: number;
  topology?: Topology;
}

/** Pods that are of no use unless all of them run, described without regard to any scheduler. */
export interface Gang {
  /** The resource being planned. Each scheduler reads its own labels and annotations from it, such as its queue. */
  owner: KubeObject;
  name: string;
  /** The name to use instead under a given scheduler, where users already know another. */
  aliases?: Readonly<Record<string, string>>;
  roles: readonly GangRole[];
  /** Its pods, finished and terminating ones too. A function, since few schedulers need them. */
  members?: () => readonly Pod[];
  /** What the scheduler's `identify` returned. */
  id?: string;
  /** The owner's labels have described another gang too: an earlier attempt, or one that runs beside it. */
  isRepeat?: boolean;
  /** The pods that are left stay useful when it loses some. */
  survivesLoss?: boolean;
  /** False has the pods placed one by one, by the schedulers under which a resource must ask for a gang. */
  optedIn?: boolean;
  queue?: string;
  priorityClass?: string;
  topology?: Topology;
  subGangs?: readonly SubGangs[];
  /** How long a part of the gang may hold nodes while it waits for the rest. */
  timeoutSeconds?: number;
  /** Reserved in place of what the roles add up to. */
  resources?: ResourceList;
  /** For the scheduler's objects, at their creation. */
  labels?: Labels;
  annotations?: Labels;
}

/** How many pods must be placed at once. */
export function minMembers({ roles }: Gang): number {
  return roles.reduce((sum, { count, late }) => sum + (late ? 0 : count), 0);
}

/** What the scheduler will charge for the gang. */
export function minResources({ roles, resources }: Gang): Amounts {
  if (resources) return parseAmounts(resources);
  const needed = roles.filter(({ count }) => count > 0);
  return sumAmounts(needed.map(({ spec, count }) => scaleAmounts(effectiveRequests(spec), count)));
}

/** The pods that hold a node or wait for one from this scheduler, and will stay. */
export function activeMembers({ members }: Gang, schedulerName: string): Pod[] {
  return (members?.() ?? []).filter(
    (pod) => pod.spec.schedulerName === schedulerName && !isFinished(pod) && !isTerminating(pod),
  );
}

/** A label or annotation of the owner, or else of the first role that has it. */
export function settingOf({ owner, roles }: Gang, map: 'labels' | 'annotations', key: string) {
  return [owner, ...roles].map(({ metadata }) => metadata?.[map]?.[key]).find(Boolean);
}

/** The owner's annotations that make sense on a scheduler's object, where they tune preemption and waiting. */
export function inheritedAnnotations(owner: KubeObject): Labels {
  const entries = Object.entries(owner.metadata.annotations ?? {});
  return Object.fromEntries(entries.filter(([key]) => !/^(kubectl\.kubernetes\.io|muster\.dev)\//.test(key)));
}
