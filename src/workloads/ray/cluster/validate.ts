import { isServiceName } from '../../../api/names.ts';
import { annotationOf, type Problem } from '../../../api/objects.ts';
import { resolveCount } from '../../../common/replicas.ts';
import { lengthProblems } from '../../../common/validation.ts';
import type { RaySettings } from '../settings.ts';
import { containersOf } from './groups.ts';
import { servePorts } from './head-service.ts';
import { type Blueprint, originOf } from './resource.ts';
import { ROLLOUT_ANNOTATION } from './rolling.ts';
import type { RayClusterSpec } from './schema.ts';
import { groupProblems, problem } from './validate-groups.ts';
import { authProblems, autoscalerProblems, faultToleranceProblems } from './validate-options.ts';
import { INIT_RESOURCES_ANNOTATION, parseInitResources } from './wait-for-gcs.ts';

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

function* annotationProblems(cluster: Blueprint, prefix: string): Iterable<Problem> {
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
export function clusterProblems(cluster: Blueprint, settings: RaySettings, prefix = 'spec'): Problem[] {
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
