// The annotations by which a workload asks for protection from drains.
import { annotationOf, controllerOf, type KubeObject, type Problem } from '../../api/objects.ts';
import { resolveCount } from '../replicas.ts';
import { problemsOf } from '../validation.ts';
import type { DrainRules } from './rules.ts';

/** On a service: how many replicas or groups must go on serving, as a count or a percentage. */
export const MIN_AVAILABLE = 'muster.dev/min-available';
/** On a job: "true" refuses evictions until it ends. */
export const DO_NOT_EVICT = 'muster.dev/do-not-evict';

/** Never more than are wanted, so that a scale-down does not leave a budget that cannot be met. */
export function minAvailableOf(service: KubeObject, wanted: number): number {
  return Math.min(resolveCount(annotationOf(service, MIN_AVAILABLE) ?? 0, wanted, 'up') ?? 0, wanted);
}

const quoted = (value: string) => JSON.stringify(value.slice(0, 40));

export function drainProblems(resource: KubeObject, rules: DrainRules): Problem[] {
  const [least, doNotEvict] = [MIN_AVAILABLE, DO_NOT_EVICT].map((key) => annotationOf(resource, key));
  const isJob = rules.jobPods !== undefined || rules.makesJobs;
  // A RayCluster inherits the annotations of the job or service that made it.
  if (!isJob && !rules.serving && controllerOf(resource)) return [];
  return problemsOf((v) => {
    if (least !== undefined && !rules.serving)
      v.add(
        MIN_AVAILABLE,
        `is for a RayService or ModelServing; ${isJob ? `use ${DO_NOT_EVICT}` : 'remove it'}`,
      );
    else if (least !== undefined && resolveCount(least, 0, 'up') === undefined)
      v.add(
        MIN_AVAILABLE,
        `must be a whole number or a percentage, such as "2" or "50%", not ${quoted(least)}`,
      );

    if (doNotEvict === undefined || doNotEvict === 'false') return;
    const why = rules.whyUnprotectable?.(resource);
    if (!isJob) v.add(DO_NOT_EVICT, `is for a job; ${rules.serving ? `use ${MIN_AVAILABLE}` : 'remove it'}`);
    else if (doNotEvict !== 'true')
      v.add(DO_NOT_EVICT, `must be "true" or "false", not ${quoted(doNotEvict)}`);
    else if (why) v.add(DO_NOT_EVICT, why);
  }, 'metadata.annotations');
}
