import { parseSpec } from '../../../api/schema.ts';
import { type Cause, invalid } from '../../../plan/cause.ts';
import type { RaySettings } from '../settings.ts';
import { notYetSupported, unsupportedFields } from './not-yet.ts';
import type { Blueprint, RayCluster } from './resource.ts';
import { type Revisions, revisionsOf } from './revisions.ts';
import { rayClusterSpec, type RayClusterStatus } from './schema.ts';
import { desiredTotals } from './totals.ts';
import { clusterProblems, nameProblems } from './validate.ts';

/** Leaves room for `-serve-svc` in a Service's name. */
const MAX_NAME_LENGTH = 53;

/** All that follows from a valid resource alone. */
export interface Design {
  cluster: Blueprint;
  revisions: Revisions;
  totals: RayClusterStatus;
}

export type Verdict = { design: Design; objection?: undefined } | { design?: undefined; objection: Cause };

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
