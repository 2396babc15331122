// Which containers' logs are meant: the workload's own output, or those of some of its pods.
import { isOfKind } from '../../api/kind.ts';
import {
  allContainers,
  annotationOf,
  controllerOf,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../api/objects.ts';
import { containerStatuses } from '../../common/pods/state.ts';
import type { OwnerGraph } from '../../inspect/owner-graph.ts';
import { podsAmong } from '../../inspect/planners.ts';
import { suggestion } from '../../inspect/spelling.ts';
import { UserError } from '../../lib/user-error.ts';
import { listSome } from '../../plan/cause.ts';
import { LABELS as SERVING } from '../../workloads/model-serving/names.ts';
import { COMPONENT } from '../../workloads/gpu-pool/names.ts';
import { mpiJobs } from '../../workloads/mpi/api.ts';
import { LABELS as MPI } from '../../workloads/mpi/names.ts';
import { rayJobs } from '../../workloads/ray/job/api.ts';
import { SUBMITTER_CONTAINER } from '../../workloads/ray/job/names.ts';
import { GROUP_LABEL, HEAD_GROUP, NODE_TYPE_LABEL, ORIGIN_KIND_LABEL } from '../../workloads/ray/names.ts';
import { referenceTo } from '../names.ts';

/** With none of the first three, the workload's own output. */
export interface Choice {
  role?: string;
  pod?: string;
  allPods?: boolean;
  container?: string;
}

/** One run of one container. */
export interface Source {
  pod: Pod;
  container: string;
  /** The container's restart count. */
  run: number;
  /** For a RayJob's submitter. Those with one `owner` print the same output from the top. */
  submitter?: { job: KubeObject; owner: string };
}

const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';
const ROLE_LABELS = [NODE_TYPE_LABEL, GROUP_LABEL, MPI.role, MPI.type, SERVING.role, COMPONENT];

export const isJob = (workload: KubeObject): boolean =>
  isOfKind(rayJobs, workload) || isOfKind(mpiJobs, workload);

export const wantsOwnOutput = ({ role, pod, allPods }: Choice): boolean => !role && !pod && !allPods;

const isSubmitter = (pod: Pod) =>
  controllerOf(pod)?.kind === 'Job' &&
  labelOf(pod, ORIGIN_KIND_LABEL) !== 'RayCluster' &&
  !labelOf(pod, MPI.job) &&
  !labelOf(pod, NODE_TYPE_LABEL);

/** A Ray worker, for one, has the role `worker` and that of its group's name. */
function rolesOf(pod: Pod): string[] {
  const labelled = ROLE_LABELS.flatMap((key) => labelOf(pod, key)?.toLowerCase() ?? []);
  const roles = [
    ...labelled.filter((role) => role !== HEAD_GROUP),
    ...(isSubmitter(pod) ? ['submitter'] : []),
    ...(labelOf(pod, SERVING.entry) === 'true' ? ['entry'] : []),
  ];
  return [...new Set(roles)];
}

function mainContainer(pod: Pod): string {
  const { containers } = pod.spec;
  return (
    (containers.find(({ name }) => name === annotationOf(pod, DEFAULT_CONTAINER)) ?? containers[0])?.name ??
    ''
  );
}

/** The container, if any, in which this pod of the workload logs its own output. */
function outputIn(pod: Pod, { kind }: KubeObject): string | undefined {
  const ifRole = (role: string) => (rolesOf(pod).includes(role) ? pod.spec.containers[0]?.name : undefined);
  if (kind === 'RayJob' || kind === 'RayCronJob')
    return ifRole('submitter') ?? pod.spec.containers.find(({ name }) => name === SUBMITTER_CONTAINER)?.name;
  if (kind === 'MPIJob') return ifRole('launcher');
  if (kind === 'RayCluster' || kind === 'RayService') return ifRole('head');
  return kind === 'ModelServing' ? ifRole('entry') : mainContainer(pod);
}

export const podsOf = (workload: KubeObject, graph: OwnerGraph): Pod[] =>
  podsAmong(graph.descendantsOf(workload)).toSorted(oldestFirst);

/** The pods that are meant, each with its container, whether or not that has started. */
export function chosenContainers(workload: KubeObject, graph: OwnerGraph, choice: Choice): [Pod, string][] {
  const isOwn = wantsOwnOutput(choice);
  return podsOf(workload, graph).flatMap((pod): [Pod, string][] => {
    const isMeant =
      (!choice.role || rolesOf(pod).includes(choice.role.toLowerCase())) &&
      (!choice.pod || choice.pod === pod.metadata.name);
    const usual = isOwn ? outputIn(pod, workload) : mainContainer(pod);
    const name = usual && (choice.container ?? usual);
    return name && isMeant && allContainers(pod.spec).some((each) => each.name === name) ? [[pod, name]] : [];
  });
}

/** Those that have a log, oldest first. */
export function sourcesOf(workload: KubeObject, graph: OwnerGraph, choice: Choice): Source[] {
  const isOutput = wantsOwnOutput(choice) && !choice.container && /^Ray(Cron)?Job$/.test(workload.kind);
  return chosenContainers(workload, graph, choice).flatMap(([pod, container]) => {
    const status = containerStatuses(pod).find(({ name }) => name === container);
    if (!(status?.state?.running ?? status?.state?.terminated ?? status?.lastState?.terminated)) return [];
    const owner = controllerOf(pod)?.uid;
    const submitter = isOutput && owner ? { job: workload, owner } : undefined;
    return [{ pod, container, run: status.restartCount, submitter }];
  });
}

/** Throws at a role, a pod or a container that none of the pods there are has. */
export function checkChoice(
  workload: KubeObject,
  graph: OwnerGraph,
  { role, pod, container, follow }: Choice & { follow?: boolean },
): void {
  const all = podsOf(workload, graph);
  const check = (what: string, given: string | undefined, found: string[]) => {
    const known = [...new Set(found)];
    if (given === undefined || all.length === 0 || known.includes(given)) return;
    const hint = suggestion(given, known, `; it has ${listSome(known)}`);
    throw new UserError(`${referenceTo(workload)} has no ${what} "${given}"${hint}`);
  };
  // These get their pods later than the others.
  const later = follow ? ['submitter', 'launcher', 'worker'] : [];
  if (!later.includes(role ?? '')) check('pod of role', role?.toLowerCase(), all.flatMap(rolesOf));
  check(
    'pod',
    pod,
    all.map(({ metadata }) => metadata.name),
  );
  check(
    'container',
    container,
    all.flatMap(({ spec }) => allContainers(spec).map(({ name }) => name)),
  );
}
