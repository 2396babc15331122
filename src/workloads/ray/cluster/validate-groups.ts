import { isDnsSubdomain, isLabelKey, isLabelValue } from '../../../api/names.ts';
import type { Problem } from '../../../api/objects.ts';
import { bulkProblems, jsonSize, MAX_PODS_PER_WORKLOAD } from '../../../common/validation.ts';
import { parseQuantity } from '../../../lib/quantity.ts';
import { HEAD_GROUP } from '../labels.ts';
import { podNamePrefix } from '../names.ts';
import type { RaySettings } from '../settings.ts';
import { containersOf, wantedPods, wantedReplicas, wantedWorkers } from './groups.ts';
import type { HeadGroup, RayClusterSpec, WorkerGroup } from './schema.ts';

const RESOURCE_PARAMS = ['num-cpus', 'num-gpus', 'memory', 'resources'];

export const problem = (field: string, message: string): Problem => ({ field, message });

/** Each worker group with its field path. */
export function workerGroupsAt(spec: RayClusterSpec, prefix: string): [WorkerGroup, string][] {
  return (spec.workerGroupSpecs ?? []).map((group, index) => [group, `${prefix}.workerGroupSpecs[${index}]`]);
}

function* nodeProblems(group: HeadGroup | WorkerGroup, at: string): Iterable<Problem> {
  const { template, rayStartParams = {}, resources = {}, labels = {} } = group;
  if (containersOf(template).length === 0) {
    yield problem(`${at}.template.spec.containers`, 'must have at least one container, the first to run Ray');
  }
  for (const param of Object.keys(resources).length > 0 ? RESOURCE_PARAMS : []) {
    if (param in rayStartParams) {
      yield problem(`${at}.rayStartParams.${param}`, "conflicts with the group's resources; move it there");
    }
  }
  for (const [name, amount] of Object.entries(resources)) {
    if ((parseQuantity(amount)?.nanos ?? -1n) < 0n) {
      yield problem(`${at}.resources.${name}`, 'must be a quantity of 0 or more, such as 2 or 8Gi');
    }
  }
  if ('labels' in rayStartParams) {
    yield problem(`${at}.rayStartParams.labels`, "is not allowed; use the group's labels field");
  }
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(key) || !isLabelValue(value)) {
      yield problem(
        `${at}.labels.${key}`,
        'must be a Kubernetes label: up to 63 letters, digits, "-", "_" and "."',
      );
    }
  }
}

function* sizeProblems({ minReplicas, maxReplicas, numOfHosts }: WorkerGroup, at: string): Iterable<Problem> {
  if (minReplicas < 0) yield problem(`${at}.minReplicas`, 'must be 0 or more');
  if (maxReplicas < 0) yield problem(`${at}.maxReplicas`, 'must be 0 or more');
  else if (minReplicas > maxReplicas) {
    const message = `${minReplicas} is greater than maxReplicas, ${maxReplicas}; lower it or raise maxReplicas`;
    yield problem(`${at}.minReplicas`, message);
  }
  if (numOfHosts < 1) yield problem(`${at}.numOfHosts`, 'must be 1 or more');
  if (numOfHosts > MAX_PODS_PER_WORKLOAD)
    yield problem(`${at}.numOfHosts`, `must be at most ${MAX_PODS_PER_WORKLOAD}`);
}

/** The field that does most to make a group large. */
function countField(group: WorkerGroup): string {
  if (group.numOfHosts > wantedReplicas(group)) return 'numOfHosts';
  return group.minReplicas > group.replicas ? 'minReplicas' : 'replicas';
}

function totalProblems(spec: RayClusterSpec, prefix: string): Problem[] {
  const largestBy = (measure: (group: WorkerGroup) => number) => {
    const [largest] = workerGroupsAt(spec, prefix).sort(([a], [b]) => measure(b) - measure(a));
    return largest ? `${largest[1]}.${countField(largest[0])}` : prefix;
  };
  const total = wantedWorkers(spec) + 1;
  if (total > MAX_PODS_PER_WORKLOAD) {
    const message = `makes ${total} pods in all, and the limit is ${MAX_PODS_PER_WORKLOAD}; ask for fewer`;
    return [problem(largestBy(wantedPods), message)];
  }
  const bytesOf = (group: WorkerGroup) =>
    wantedPods(group) *
    (jsonSize(group.template) +
      jsonSize(group.rayStartParams) +
      jsonSize(group.labels) +
      jsonSize(group.resources));
  const bytes = (spec.workerGroupSpecs ?? []).reduce((sum, group) => sum + bytesOf(group), 0);
  return bulkProblems(largestBy(bytesOf), bytes);
}

function nameObjection(name: string, earlier: ReadonlySet<string>): string | undefined {
  if (name === HEAD_GROUP) return `"${HEAD_GROUP}" is the head's own; choose another name`;
  if (earlier.has(name)) return `"${name}" is used by an earlier group; give each group its own name`;
  const fitsInPodName = name !== '' && isDnsSubdomain(`${podNamePrefix(name, 'worker')}x`);
  if (fitsInPodName && isLabelValue(name)) return undefined;
  return 'must be 1 to 63 letters, digits, "-" and ".", starting and ending with a letter or digit';
}

export function* groupProblems(
  spec: RayClusterSpec,
  prefix: string,
  settings: RaySettings,
): Iterable<Problem> {
  yield* nodeProblems(spec.headGroupSpec, `${prefix}.headGroupSpec`);
  const groups = workerGroupsAt(spec, prefix);
  const names = new Set<string>();
  for (const [group, at] of groups) {
    const objection = nameObjection(group.groupName, names);
    if (objection) yield problem(`${at}.groupName`, objection);
    names.add(group.groupName);
    yield* nodeProblems(group, at);
    yield* sizeProblems(group, at);
    if (group.suspend && !settings.gates.RayJobDeletionPolicy) {
      yield problem(`${at}.suspend`, 'needs the feature gate RayJobDeletionPolicy');
    } else if (group.suspend && spec.enableInTreeAutoscaling) {
      yield problem(`${at}.suspend`, 'cannot be used with autoscaling; set maxReplicas to 0 instead');
    }
  }
  yield* totalProblems(spec, prefix);
}
