// Suspending and Retrying: both remove the attempt, and run to the end once begun.
import { waiting } from '../../../model/cause.ts';
import type { Attempt, JobPlan } from './attempt.ts';
import { removeCluster } from './cluster.ts';
import { releaseGang } from './gang.ts';
import { moveTo } from './outcome.ts';
import { betweenAttempts } from './status.ts';
import { removeSubmitter } from './submitter.ts';

export function planTeardown(attempt: Attempt): JobPlan {
  const { status } = attempt;
  const children = [...removeCluster(attempt), ...removeSubmitter(attempt)];
  const [first] = children;
  if (first) {
    const about = { kind: first.target.kind, name: first.target.metadata.name };
    const cause = waiting('TearingDown', `waiting for ${about.kind} ${about.name} to be deleted`, { about });
    return { status, steps: [children], cause };
  }
  const groups = releaseGang(attempt);
  if (groups.length > 0) return { status, steps: [groups] };
  return moveTo(
    status.jobDeploymentStatus === 'Suspending' ? 'Suspended' : undefined,
    betweenAttempts(status),
  );
}

export function planSuspended({ spec, status }: Attempt): JobPlan {
  return spec.suspend ? { status } : moveTo(undefined, status);
}
