import type { Problem } from '../../../api/objects.ts';
import { DELETION_POLICIES, type DeletionPolicy, type RayJobSpec } from './api.ts';

type Strategy = NonNullable<RayJobSpec['deletionStrategy']>;
type Rules = NonNullable<Strategy['deletionRules']>;

const FIELD = 'spec.deletionStrategy';

function* policyProblems(
  field: string,
  policy: DeletionPolicy,
  spec: RayJobSpec,
  shared: boolean,
): Iterable<Problem> {
  if (shared && (policy === 'DeleteCluster' || policy === 'DeleteWorkers'))
    yield { field, message: `${policy} cannot apply to a selected cluster; use DeleteSelf or DeleteNone` };
  else if (policy === 'DeleteWorkers' && spec.rayClusterSpec?.enableInTreeAutoscaling)
    yield { field, message: 'DeleteWorkers does not work with autoscaling; use DeleteCluster' };
}

function* orderProblems(rules: Rules): Iterable<Problem> {
  const stages = rules.map(({ policy, condition }, index) => ({
    field: `${FIELD}.deletionRules[${index}]`,
    policy,
    rank: DELETION_POLICIES.indexOf(policy),
    on: condition.jobStatus ?? condition.jobDeploymentStatus,
    ttl: condition.ttlSeconds ?? 0,
  }));
  const firsts = new Map<string, (typeof stages)[number]>();
  for (const stage of stages) {
    const key = `${stage.on} ${stage.policy}`;
    if (!firsts.has(key)) firsts.set(key, stage);
    else
      yield {
        field: `${stage.field}.policy`,
        message: `${stage.policy} is already set for ${stage.on}; remove one`,
      };
  }
  const deleting = [...firsts.values()].filter(({ policy }) => policy !== 'DeleteNone');
  for (const { field, on, rank, ttl } of deleting) {
    const milder = deleting.find((other) => other.on === on && other.rank < rank && other.ttl > ttl);
    if (milder)
      yield {
        field: `${field}.condition.ttlSeconds`,
        message: `must be at least ${milder.ttl}, that of ${milder.policy}`,
      };
  }
}

function* ruleProblems(rules: Rules, spec: RayJobSpec, shared: boolean): Iterable<Problem> {
  if (spec.shutdownAfterJobFinishes)
    yield {
      field: 'spec.shutdownAfterJobFinishes',
      message: 'cannot be combined with deletionRules; remove one',
    };
  for (const [index, { policy, condition }] of rules.entries()) {
    const field = `${FIELD}.deletionRules[${index}]`;
    if (!condition.jobStatus === !condition.jobDeploymentStatus)
      yield { field: `${field}.condition`, message: 'set exactly one of jobStatus and jobDeploymentStatus' };
    yield* policyProblems(`${field}.policy`, policy, spec, shared);
  }
  yield* orderProblems(rules);
}

function* olderFormProblems(
  { onSuccess, onFailure }: Strategy,
  spec: RayJobSpec,
  shared: boolean,
): Iterable<Problem> {
  for (const [half, policy] of Object.entries({
    onSuccess: onSuccess?.policy,
    onFailure: onFailure?.policy,
  })) {
    const field = `${FIELD}.${half}.policy`;
    if (!policy) yield { field, message: 'is required' };
    else if (policy === 'DeleteNone' && spec.shutdownAfterJobFinishes)
      yield { field, message: 'DeleteNone contradicts shutdownAfterJobFinishes; remove one' };
    else yield* policyProblems(field, policy, spec, shared);
  }
}

export function deletionProblems(strategy: Strategy, spec: RayJobSpec, shared: boolean): Iterable<Problem> {
  const { deletionRules, onSuccess, onFailure } = strategy;
  if (deletionRules ? onSuccess || onFailure : !onSuccess || !onFailure)
    return [{ field: FIELD, message: 'set either deletionRules, or both onSuccess and onFailure' }];
  return deletionRules
    ? ruleProblems(deletionRules, spec, shared)
    : olderFormProblems(strategy, spec, shared);
}
