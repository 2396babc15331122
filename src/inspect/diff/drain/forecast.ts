// The answer to `muster diff --drain`: what the evictions of a drain would do, and which budgets would refuse them.
import {
  annotationOf,
  compareText,
  controllerOf,
  isOwnedBy,
  type KubeObject,
  labelOf,
  type Pod,
} from '../../../api/objects.ts';
import { type Budget, budgets } from '../../../common/drains/budgets.ts';
import type { Fate, Replica, Replicas } from '../../../common/drains/rules.ts';
import { DO_NOT_EVICT, MIN_AVAILABLE, minAvailableOf } from '../../../common/drains/settings.ts';
import { isFinished, isLive } from '../../../common/pods/state.ts';
import { sortedBy } from '../../../common/replicas.ts';
import { MANAGED_LABEL } from '../../../plan/controller.ts';
import { summaryOf } from '../../live/reported-status.ts';
import { titleOf } from '../../planners.ts';
import { counted } from '../../terminal/text.ts';
import { type Affected, affectedBy, type Cluster } from './affected.ts';
import { Evictions, hasSlack, type Refused, syncFailureOf } from './evictions.ts';

export interface WorkloadForecast {
  kind: string;
  name: string;
  namespace?: string;
  /** `protected` loses no pod, and `stops` is a service that answers no request for a while. */
  effect: Fate['effect'] | 'protected' | 'serves' | 'stops';
  why: string;
  /** By name. Those that wait are evicted once others have been replaced. */
  pods: { evicted: string[]; waiting: string[]; blocked: string[] };
  /** In groups or worker replicas. */
  serving?: { wanted: number; now: number; least: number };
}

export interface Obstacle {
  budgets: string[];
  namespace?: string;
  effect: 'blocks' | 'delays';
  why: string;
  pods: string[];
}

export interface Forecast {
  nodes: string[];
  /** Whether every eviction would go through in the end, given room for the new pods. */
  completes: boolean;
  workloads: WorkloadForecast[];
  obstacles: Obstacle[];
  /** How many pods of anything but Muster's workloads it would evict or try to. */
  otherPods: number;
  /** Without these, `kubectl drain` refuses to begin. */
  kubectlFlags: string[];
}

export interface Drain extends Cluster {
  nodes: readonly string[];
  /** All that are on those nodes. */
  pods: readonly Pod[];
  disruptionsLeft(job: KubeObject): number;
}

/** By a pod's UID. */
type Refusals = ReadonlyMap<string, Refused>;

const uidOf = ({ metadata }: KubeObject) => metadata.uid;
const namesOf = (objects: readonly KubeObject[]) =>
  objects.map(({ metadata }) => metadata.name).sort(compareText);
const isOfDaemonSet = (pod: Pod) => controllerOf(pod)?.kind === 'DaemonSet';

/** A drain leaves static pods and those of DaemonSets where they are. */
export const isDrained = (pod: Pod): boolean =>
  !isOfDaemonSet(pod) && annotationOf(pod, 'kubernetes.io/config.mirror') === undefined;

function kubectlFlags(all: readonly Pod[]): string[] {
  const running = all.filter((pod) => !isFinished(pod));
  const drained = running.filter(isDrained);
  return Object.entries({
    '--ignore-daemonsets': running.some(isOfDaemonSet),
    '--delete-emptydir-data': drained.some(({ spec }) => spec.volumes?.some(({ emptyDir }) => emptyDir)),
    '--force': drained.some((pod) => !controllerOf(pod)),
  }).flatMap(([flag, isNeeded]) => (isNeeded ? flag : []));
}

/** A drain asks for all evictions at once. The order taken here is the worst: one pod of each replica first. */
function refusalsOf(
  leaving: readonly Pod[],
  affected: readonly Affected[],
  all: readonly Budget[],
): Refusals {
  const places = new Map<string, { replica: Replica; budget?: Budget; rank: number }>();
  const hasSpare = new Map<Budget | undefined, boolean>();
  for (const { workload, sets, pods } of affected) {
    const own = new Set(pods.map(uidOf));
    for (const { name, wanted, replicas } of sets) {
      const budget = all.find((each) => each.metadata.name === name && isOwnedBy(each, workload.metadata));
      hasSpare.set(budget, minAvailableOf(workload, wanted) < wanted);
      for (const replica of replicas) {
        const members = replica.pods.map(uidOf).filter((uid) => own.has(uid));
        members.forEach((uid, rank) => places.set(uid, { replica, budget, rank }));
      }
    }
  }
  const evictions = new Evictions(all, (budget) => hasSpare.get(budget) ?? hasSlack(budget));
  const broken = new Set<Replica | undefined>();
  const refusals = new Map<string, Refused>();
  for (const pod of sortedBy(leaving, (each) => [places.get(uidOf(each))?.rank ?? 0, each.metadata.name])) {
    const place = places.get(uidOf(pod));
    // Muster takes a replica out of its budget once an eviction has broken it.
    const refused = evictions.evict(pod, (budget) => budget === place?.budget && broken.has(place.replica));
    if (refused) refusals.set(uidOf(pod), refused);
    else if (place?.replica.isWhole) broken.add(place.replica);
  }
  return refusals;
}

type Judged = Pick<WorkloadForecast, 'effect' | 'why' | 'serving'>;

function judgeService(sets: readonly Replicas[], evicted: readonly Pod[], waiting: readonly Pod[]): Judged {
  const [atOnce, inTheEnd] = [new Set(evicted.map(uidOf)), new Set([...evicted, ...waiting].map(uidOf))];
  const lost = sets.find(({ essential }) => essential?.pod && inTheEnd.has(uidOf(essential.pod)));
  const whole = (set: Replicas) => set.replicas.filter(({ isWhole }) => isWhole);
  const left = (set: Replicas) =>
    set === lost ? [] : whole(set).filter(({ pods }) => !pods.some((pod) => atOnce.has(uidOf(pod))));
  const serving = {
    wanted: sets.reduce((sum, { wanted }) => sum + wanted, 0),
    now: sets.flatMap(whole).length,
    least: sets.flatMap(left).length,
  };
  const noun = sets[0]?.noun ?? 'replica';
  if (lost) return { effect: 'stops', why: `loses ${lost.essential?.what}`, serving };
  const count = `${serving.least} of ${counted(serving.wanted, noun)}`;
  const pace = waiting.length > 0 ? ', since evictions wait for new pods' : '';
  if (serving.least > 0) return { effect: 'serves', why: `keeps at least ${count} serving${pace}`, serving };
  if (sets.some(({ fallback }) => fallback && !inTheEnd.has(uidOf(fallback))))
    return { effect: 'atRisk', why: `keeps ${count}, and only its head can answer`, serving };
  if (serving.now === 0) return { effect: 'continues', why: `has no ${noun} that serves now`, serving };
  return { effect: 'stops', why: `keeps ${count} until new pods are ready; see ${MIN_AVAILABLE}`, serving };
}

function judge(affected: Affected, evicted: readonly Pod[], waiting: readonly Pod[], drain: Drain): Judged {
  const { workload, rules, seen, sets } = affected;
  const pods = [...evicted, ...waiting];
  if (pods.length === 0) return { effect: 'protected', why: 'loses no pod' };
  if (sets.length > 0) return judgeService(sets, evicted, waiting);
  if (summaryOf(workload, drain.planners).outcome)
    return { effect: 'continues', why: 'has ended, and loses only pods that it left behind' };
  const fate = rules?.fate?.(workload, { pods, disruptionsLeft: drain.disruptionsLeft(workload) }, seen);
  return fate ?? { effect: 'continues', why: `loses ${counted(pods.length, 'pod')}, and gets new ones` };
}

function workloadForecast(affected: Affected, refusals: Refusals, drain: Drain): WorkloadForecast {
  const { kind, metadata } = affected.workload;
  const where = (passes: boolean | undefined) =>
    affected.pods.filter((pod) => refusals.get(uidOf(pod))?.passes === passes);
  const [evicted, waiting, blocked] = [where(undefined), where(true), where(false)];
  const pods = { evicted: namesOf(evicted), waiting: namesOf(waiting), blocked: namesOf(blocked) };
  return {
    kind,
    name: metadata.name,
    namespace: metadata.namespace,
    ...judge(affected, evicted, waiting, drain),
    pods,
  };
}

function whyRefused({ budgets: [budget, second], passes }: Refused, affected: readonly Affected[]): string {
  if (!budget || second) return 'Kubernetes evicts no pod that more than one budget selects; keep only one';
  if (passes) return 'evictions wait until enough of its pods are ready on other nodes';
  const isOurs = labelOf(budget, MANAGED_LABEL) !== undefined;
  const owner = isOurs && affected.find(({ workload }) => isOwnedBy(budget, workload.metadata));
  if (!owner) {
    const failure = syncFailureOf(budget);
    return failure
      ? `Kubernetes cannot count its pods: ${failure}`
      : 'it allows no eviction, even with all its pods ready';
  }
  const title = titleOf(owner.workload);
  if (owner.rules?.jobPods) return `${title} has ${DO_NOT_EVICT}, until it ends`;
  const essential = owner.sets.find((set) => set.essential?.name === budget.metadata.name)?.essential;
  return `${title} has ${MIN_AVAILABLE}, which ${essential ? `keeps ${essential.what}` : 'leaves none to spare'}`;
}

function obstaclesOf(leaving: readonly Pod[], refusals: Refusals, affected: readonly Affected[]): Obstacle[] {
  const found = new Map<string, Obstacle>();
  for (const pod of leaving) {
    const refused = refusals.get(uidOf(pod));
    if (!refused) continue;
    const key = refused.budgets.map(uidOf).join();
    const obstacle = found.get(key) ?? {
      budgets: namesOf(refused.budgets),
      namespace: pod.metadata.namespace,
      effect: refused.passes ? 'delays' : 'blocks',
      why: whyRefused(refused, affected),
      pods: [],
    };
    obstacle.pods.push(pod.metadata.name);
    found.set(key, obstacle);
  }
  return sortedBy([...found.values()], ({ effect, namespace = '', budgets }) => [
    effect,
    namespace,
    budgets.join(),
  ]);
}

const WORST_FIRST = ['fails', 'stops', 'restarts', 'atRisk', 'serves', 'continues', 'protected'];

/** Whether any work or service is lost, or may be. */
export const isHarmed = ({ effect }: WorkloadForecast): boolean =>
  WORST_FIRST.indexOf(effect) <= WORST_FIRST.indexOf('atRisk');

export function forecastDrain(drain: Drain): Forecast {
  const running = drain.pods.filter((pod) => isDrained(pod) && isLive(pod));
  const leaving = sortedBy(running, ({ metadata }) => [metadata.name]);
  const affected = affectedBy(leaving, drain);
  const refusals = refusalsOf(leaving, affected, drain.store.list(budgets));
  const workloads = affected.map((each) => workloadForecast(each, refusals, drain));
  const obstacles = obstaclesOf(leaving, refusals, affected);
  return {
    nodes: [...drain.nodes],
    completes: obstacles.every(({ effect }) => effect !== 'blocks'),
    workloads: sortedBy(workloads, ({ effect, namespace = '', kind, name }) => [
      WORST_FIRST.indexOf(effect),
      namespace,
      kind,
      name,
    ]),
    obstacles,
    otherPods: leaving.length - new Set(affected.flatMap(({ pods }) => pods)).size,
    kubectlFlags: kubectlFlags(drain.pods),
  };
}
