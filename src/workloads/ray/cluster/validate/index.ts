import { isDnsSubdomain, isLabelKey, isLabelValue, isServiceName } from '../../../../api/names.ts';
import { annotationOf, type Problem } from '../../../../api/objects.ts';
import { parseSpec } from '../../../../api/schema.ts';
import { resolveCount } from '../../../../common/replicas.ts';
import {
  bulkProblems,
  jsonSize,
  lengthProblems,
  MAX_PODS_PER_WORKLOAD,
} from '../../../../common/validation.ts';
import { parseQuantity } from '../../../../lib/quantity.ts';
import { type Cause, invalid } from '../../../../plan/cause.ts';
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
import { INIT_RESOURCES_ANNOTATION, parseInitResources } from '../build/health-checks.ts';
import { servePorts } from '../build/services.ts';
import { type Revisions, revisionsOf } from '../revisions.ts';
import {
  containersOf,
  desiredTotals,
  ROLLOUT_ANNOTATION,
  wantedPods,
  wantedReplicas,
  wantedWorkers,
} from '../spec.ts';
import {
  authProblems,
  autoscalerProblems,
  faultToleranceProblems,
  problem,
  workerGroupsAt,
} from './options.ts';

const RESOURCE_PARAMS = ['num-cpus', 'num-gpus', 'memory', 'resources'];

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

export const SERVE_SERVICE_ANNOTATION = 'ray.io/enable-serve-service';
const MAX_GROUPS = 1000;
export const MAX_PORTS = 1000;

/** The names of children are made from this one, and must be Service names too. */
export function nameProblems(name: string, maxLength: number): Problem[] {
  if (isServiceName(name) && name.length <= maxLength) return [];
  const message = `must be at most ${maxLength} lower-case letters, digits and "-", starting with a letter`;
  return [problem('metadata.name', message)];
}

/** Entries of these lists are compared with each other, so nothing else is looked at until they are short enough. */
export function listProblems(
  { headGroupSpec: head, workerGroupSpecs }: RayClusterSpec,
  prefix: string,
): Problem[] {
  const at = `${prefix}.headGroupSpec`;
  return [
    ...lengthProblems(`${prefix}.workerGroupSpecs`, workerGroupSpecs, MAX_GROUPS),
    ...lengthProblems(
      `${at}.template.spec.containers[0].ports`,
      containersOf(head.template)[0]?.ports,
      MAX_PORTS,
    ),
    ...lengthProblems(`${at}.headService.spec.ports`, head.headService?.spec?.ports, MAX_PORTS),
  ];
}

function* annotationProblems(cluster: ParsedCluster, prefix: string): Iterable<Problem> {
  const field = (annotation: string) => `metadata.annotations.${annotation}`;
  const bound = annotationOf(cluster, ROLLOUT_ANNOTATION);
  if (bound !== undefined && !resolveCount(bound, 100, 'down')) {
    yield problem(field(ROLLOUT_ANNOTATION), 'must be a count of 1 or more, or a percentage such as 25%');
  } else if (bound !== undefined && cluster.spec.upgradeStrategy?.type === 'Recreate') {
    yield problem(field(ROLLOUT_ANNOTATION), `conflicts with ${prefix}.upgradeStrategy; remove one of them`);
  }
  const size = annotationOf(cluster, INIT_RESOURCES_ANNOTATION);
  if (size !== undefined && !parseInitResources(size)) {
    yield problem(field(INIT_RESOURCES_ANNOTATION), 'must be of the form cpu=500m,memory=512Mi');
  }
  if (
    annotationOf(cluster, SERVE_SERVICE_ANNOTATION) === 'true' &&
    servePorts(cluster.spec.headGroupSpec).length === 0
  ) {
    const ports = `${prefix}.headGroupSpec.template.spec.containers[0].ports`;
    yield problem(ports, `needs a port named serve, since ${SERVE_SERVICE_ANNOTATION} is true`);
  }
}

/**
 * What is wrong with a cluster, its name aside. `prefix` is the spec's path in the manifest that the user wrote.
 * For a cluster that a RayJob or RayService would make, pass the labels and annotations that it would get.
 */
export function clusterProblems(cluster: ParsedCluster, settings: RaySettings, prefix = 'spec'): Problem[] {
  const { spec } = cluster;
  const overlong = listProblems(spec, prefix);
  if (overlong.length > 0) return overlong;
  const origin = originOf(cluster);
  const problems = [
    ...groupProblems(spec, prefix, settings),
    ...faultToleranceProblems(cluster, prefix),
    ...autoscalerProblems(spec, prefix),
    ...authProblems(spec, prefix),
    ...annotationProblems(cluster, prefix),
  ];
  if (spec.upgradeStrategy?.type && origin !== 'RayCluster') {
    problems.push(
      problem(`${prefix}.upgradeStrategy.type`, `is not for the cluster of a ${origin}; remove it`),
    );
  }
  return problems;
}

/** The fields that ask for something Muster cannot do yet. `prefix` is the spec's own path. */
export function unsupportedFields(spec: RayClusterSpec, prefix = 'spec'): Problem[] {
  const features: [asked: unknown, field: string, name: string][] = [
    [spec.tlsOptions?.enabled, 'tlsOptions.enabled', 'mutual TLS'],
    [spec.networkPolicy, 'networkPolicy', 'a generated network policy'],
    [spec.historyServerOptions, 'historyServerOptions', 'the history collector'],
    [
      spec.gcsFaultToleranceOptions?.backend === 'rocksdb',
      'gcsFaultToleranceOptions.backend',
      'RocksDB storage',
    ],
  ];
  return features
    .filter(([asked]) => asked)
    .map(([, field, name]) => ({
      field: `${prefix}.${field}`,
      message: `${name} is not yet supported, and no pod starts without it; remove the field to go on`,
    }));
}

export function notYetSupported(problems: readonly Problem[]): Cause {
  return {
    ...invalid('NotYetSupported', problems),
    next: 'Remove the field, or leave this resource to KubeRay.',
  };
}

/** Leaves room for `-serve-svc` in a Service's name. */
const MAX_NAME_LENGTH = 53;

/** All that follows from a valid resource alone. */
export interface Desired {
  cluster: ParsedCluster;
  revisions: Revisions;
  totals: RayClusterStatus;
}

export type Verdict = { design: Desired; objection?: undefined } | { design?: undefined; objection: Cause };

function examine(resource: RayCluster, settings: RaySettings): Verdict {
  const { metadata } = resource;
  const misnamed = nameProblems(metadata.name, MAX_NAME_LENGTH);
  if (misnamed.length > 0) return { objection: invalid('InvalidRayClusterMetadata', misnamed) };
  const parsed = parseSpec(rayClusterSpec, resource.spec);
  if (parsed.problems) return { objection: invalid('InvalidRayClusterSpec', parsed.problems) };
  const unsupported = unsupportedFields(parsed.spec);
  if (unsupported.length > 0) return { objection: notYetSupported(unsupported) };
  const cluster = { metadata, spec: parsed.spec };
  const problems = clusterProblems(cluster, settings);
  if (problems.length > 0) return { objection: invalid('InvalidRayClusterSpec', problems) };
  return {
    design: { cluster, revisions: revisionsOf(resource.spec, cluster), totals: desiredTotals(parsed.spec) },
  };
}

/** Validates and hashes each version of a resource once, since most passes are prompted by its pods. */
export function examiner(settings: RaySettings): (resource: RayCluster) => Verdict {
  const known = new WeakMap<object, { spec: unknown; verdict: Verdict }>();
  return (resource) => {
    const { metadata, spec } = resource;
    const earlier = known.get(metadata);
    if (earlier && earlier.spec === spec) return earlier.verdict;
    const verdict = examine(resource, settings);
    known.set(metadata, { spec, verdict });
    return verdict;
  };
}
