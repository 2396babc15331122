import { isDnsSubdomain, isLabelKey, isLabelValue, isServiceName } from '../../../../api/names.ts';
import { annotationOf, containersOf, type Problem } from '../../../../api/objects.ts';
import { parseSpec } from '../../../../api/schema.ts';
import { resolveCount } from '../../../../common/replicas.ts';
import {
  jsonSize,
  MAX_PODS_PER_WORKLOAD,
  problemsOf,
  type Validation,
  type Validator,
} from '../../../../common/validation.ts';
import { invalid } from '../../../../plan/cause.ts';
import { HEAD_GROUP, podNamePrefix } from '../../names.ts';
import type { RaySettings } from '../../settings.ts';
import {
  type HeadGroup,
  originOf,
  type ParsedCluster,
  type RayCluster,
  type RayClusterSpec,
  rayClusterSpec,
  type RayClusterStatus,
  type WorkerGroup,
} from '../api/index.ts';
import { parseInitResources } from '../build/health-checks.ts';
import { servePorts } from '../build/services.ts';
import { INIT_RESOURCES_ANNOTATION, ROLLOUT_ANNOTATION, SERVE_SERVICE_ANNOTATION } from '../names.ts';
import type { Observed } from '../observe.ts';
import { type Hashes, hashesOf } from '../revisions.ts';
import { desiredTotals, wantedPods, wantedReplicas, wantedWorkers } from '../spec.ts';
import { checkFeatures } from './features.ts';
import { checkLabelRefs } from './label-refs.ts';
import { checkAuth, checkAutoscaler, checkFaultTolerance } from './options.ts';

/** Leaves room for `-serve-svc` in a Service's name. */
const MAX_NAME_LENGTH = 53;
const MAX_GROUPS = 1000;
export const MAX_PORTS = 1000;
const HEAD_PORTS = 'headGroupSpec.template.spec.containers[0].ports';

export interface Desired {
  cluster: ParsedCluster;
  hashes: Hashes;
  /** The status fields that only add up the spec. */
  totals: RayClusterStatus;
}

/** The names of children are made from this one, and must be Service names too. */
export function nameProblems(name: string, maxLength: number): Problem[] {
  if (isServiceName(name) && name.length <= maxLength) return [];
  const message = `must be at most ${maxLength} lower-case letters, digits and "-", starting with a letter`;
  return [{ field: 'metadata.name', message }];
}

/** Entries of these lists are compared with each other, so check nothing else until they are short enough. */
export function checkListLengths(
  v: Validator,
  { headGroupSpec: head, workerGroupSpecs }: RayClusterSpec,
): void {
  v.maxItems('workerGroupSpecs', workerGroupSpecs, MAX_GROUPS);
  v.maxItems(HEAD_PORTS, containersOf(head.template)[0]?.ports, MAX_PORTS);
  v.maxItems('headGroupSpec.headService.spec.ports', head.headService?.spec?.ports, MAX_PORTS);
}

/** What the head and the worker groups have in common. */
function checkNode(v: Validator, group: HeadGroup | WorkerGroup): void {
  const { template, rayStartParams = {}, resources = {}, labels = {} } = group;
  if (containersOf(template).length === 0)
    v.add('template.spec.containers', 'must have at least one container, the first to run Ray');
  for (const param of ['num-cpus', 'num-gpus', 'memory', 'resources']) {
    if (param in rayStartParams && Object.keys(resources).length > 0)
      v.add(`rayStartParams.${param}`, "conflicts with the group's resources; move it there");
  }
  v.quantities('resources', resources);
  if ('labels' in rayStartParams)
    v.add('rayStartParams.labels', "is not allowed; use the group's labels field");
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(key) || !isLabelValue(value))
      v.add(`labels.${key}`, 'must be a Kubernetes label: up to 63 letters, digits, "-", "_" and "."');
  }
}

function checkGroupName(v: Validator, name: string, earlier: ReadonlySet<string>): void {
  const fitsInPodName = name !== '' && isDnsSubdomain(`${podNamePrefix(name, 'worker')}x`);
  if (name === HEAD_GROUP) v.add('', `"${HEAD_GROUP}" is the head's own; choose another name`);
  else if (earlier.has(name))
    v.add('', `"${name}" is used by an earlier group; give each group its own name`);
  else if (!fitsInPodName || !isLabelValue(name))
    v.add('', 'must be 1 to 63 letters, digits, "-" and ".", starting and ending with a letter or digit');
}

function checkGroupSize(v: Validator, { minReplicas: min, maxReplicas: max, numOfHosts }: WorkerGroup): void {
  v.atLeast('minReplicas', min, 0);
  v.atLeast('maxReplicas', max, 0);
  if (max >= 0 && min > max)
    v.add('minReplicas', `${min} is greater than maxReplicas, ${max}; lower it or raise maxReplicas`);
  v.atLeast('numOfHosts', numOfHosts, 1);
  if (numOfHosts > MAX_PODS_PER_WORKLOAD) v.add('numOfHosts', `must be at most ${MAX_PODS_PER_WORKLOAD}`);
}

/** The field to lower: of the group that is largest by `measure`, the count that does most to make it so. */
function largestCount(groups: readonly WorkerGroup[], measure: (group: WorkerGroup) => number): string {
  const [group] = groups.toSorted((a, b) => measure(b) - measure(a));
  if (!group) return '';
  const replicas = group.minReplicas > group.replicas ? 'minReplicas' : 'replicas';
  return `workerGroupSpecs[${groups.indexOf(group)}].${group.numOfHosts > wantedReplicas(group) ? 'numOfHosts' : replicas}`;
}

function checkTotalSize(v: Validator, spec: RayClusterSpec): void {
  const groups = spec.workerGroupSpecs ?? [];
  const total = wantedWorkers(spec) + 1;
  if (total > MAX_PODS_PER_WORKLOAD) {
    const message = `makes ${total} pods in all, and the limit is ${MAX_PODS_PER_WORKLOAD}; ask for fewer`;
    return v.add(largestCount(groups, wantedPods), message);
  }
  const bytesOf = (group: WorkerGroup) => {
    const parts = [group.template, group.rayStartParams, group.labels, group.resources];
    return wantedPods(group) * parts.reduce((sum, part) => sum + jsonSize(part), 0);
  };
  const bytes = groups.reduce((sum, group) => sum + bytesOf(group), 0);
  v.maxPodBytes(largestCount(groups, bytesOf), bytes);
}

function checkGroups(v: Validator, spec: RayClusterSpec, { gates }: RaySettings): void {
  checkNode(v.at('headGroupSpec'), spec.headGroupSpec);
  const names = new Set<string>();
  for (const [index, group] of (spec.workerGroupSpecs ?? []).entries()) {
    const atGroup = v.at('workerGroupSpecs', index);
    checkGroupName(atGroup.at('groupName'), group.groupName, names);
    names.add(group.groupName);
    checkNode(atGroup, group);
    checkGroupSize(atGroup, group);
    if (group.suspend && !gates.RayJobDeletionPolicy)
      atGroup.add('suspend', 'needs the feature gate RayJobDeletionPolicy');
    else if (group.suspend && spec.enableInTreeAutoscaling)
      atGroup.add('suspend', 'cannot be used with autoscaling; set maxReplicas to 0 instead');
  }
  checkTotalSize(v, spec);
}

function checkMetadata(v: Validator, atAnnotations: Validator, cluster: ParsedCluster): void {
  const { headGroupSpec, upgradeStrategy } = cluster.spec;
  const bound = annotationOf(cluster, ROLLOUT_ANNOTATION);
  if (bound !== undefined && !resolveCount(bound, 100, 'down'))
    atAnnotations.add(ROLLOUT_ANNOTATION, 'must be a count of 1 or more, or a percentage such as 25%');
  else if (bound !== undefined && upgradeStrategy?.type === 'Recreate')
    atAnnotations.add(ROLLOUT_ANNOTATION, `conflicts with ${v.path}.upgradeStrategy; remove one of them`);
  const size = annotationOf(cluster, INIT_RESOURCES_ANNOTATION);
  if (size !== undefined && !parseInitResources(size))
    atAnnotations.add(INIT_RESOURCES_ANNOTATION, 'must be of the form cpu=500m,memory=512Mi');
  if (annotationOf(cluster, SERVE_SERVICE_ANNOTATION) === 'true' && servePorts(headGroupSpec).length === 0)
    v.add(HEAD_PORTS, `needs a port named serve, since ${SERVE_SERVICE_ANNOTATION} is true`);
  const origin = originOf(cluster);
  if (upgradeStrategy?.type && origin !== 'RayCluster')
    v.add('upgradeStrategy.type', `is not for the cluster of a ${origin}; remove it`);
}

/**
 * What is wrong with a cluster, its name aside. `path` is the spec's path in the manifest that the user wrote.
 * For a cluster that a RayJob or RayService would make, pass the labels and annotations that it would get.
 */
export function clusterProblems(cluster: ParsedCluster, settings: RaySettings, path = 'spec'): Problem[] {
  return problemsOf((manifest) => {
    const [v, atAnnotations] = [manifest.at(path), manifest.at('metadata.annotations')];
    checkListLengths(v, cluster.spec);
    if (v.problems.length > 0) return;
    checkGroups(v, cluster.spec, settings);
    checkFaultTolerance(v, atAnnotations, cluster);
    checkAutoscaler(v, cluster.spec);
    checkAuth(v, cluster.spec);
    checkFeatures(v, cluster, settings);
    checkLabelRefs(v, cluster, settings);
    checkMetadata(v, atAnnotations, cluster);
  });
}

function validateAnew({ metadata, spec: stored }: RayCluster, settings: RaySettings): Validation<Desired> {
  const misnamed = nameProblems(metadata.name, MAX_NAME_LENGTH);
  if (misnamed.length > 0) return { cause: invalid('InvalidRayClusterMetadata', misnamed) };
  const { spec, problems: malformed } = parseSpec(rayClusterSpec, stored);
  if (malformed) return { cause: invalid('InvalidRayClusterSpec', malformed) };
  const cluster = { metadata, spec };
  const problems = clusterProblems(cluster, settings);
  if (problems.length > 0) return { cause: invalid('InvalidRayClusterSpec', problems) };
  return { desired: { cluster, hashes: hashesOf(stored, cluster), totals: desiredTotals(spec) } };
}

const cache = new WeakMap<object, { spec: unknown; settings: RaySettings; result: Validation<Desired> }>();

/** Each version of a resource is validated and hashed once, since most passes are prompted by its pods. */
export function validate({ resource, settings }: Observed): Validation<Desired> {
  const { metadata, spec } = resource;
  const known = cache.get(metadata);
  if (known && known.spec === spec && known.settings === settings) return known.result;
  const result = validateAnew(resource, settings);
  cache.set(metadata, { spec, settings, result });
  return result;
}
