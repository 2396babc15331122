// Stages for a job with a disruption budget of one. A second preemption counts against its backoffLimit.
import { pods } from '../../../src/api/core-kinds.ts';
import { isTerminating } from '../../../src/api/objects.ts';
import { isFinished } from '../../../src/common/pods/state.ts';
import { historyOf } from '../../../src/common/recovery/history.ts';
import { attemptNumberOf } from '../../../src/common/recovery/restart.ts';
import { disruptionTarget } from '../../support/failing-pods.ts';

const HELD = 'example.com/grace-period';

export const WITH_BUDGET = { annotations: { 'muster.dev/disruption-retries': '1' } };

/** The scheduler may choose any node, so which ones a history names and a pod prefers differs between runs. */
export const NODE_MASKS = [
  [/simulated-\d+/g, 'NODE'],
  [/(\\"NODE\\",)+/g, ''],
  [/(\{"weight":50,"preference":\{"matchFields":\[[^\]]*\]\}\]\}\},)+/g, ''],
];

/** The finalizer stands in for a grace period, which a simulated pod does not take. */
async function preempt(world, { metadata }) {
  const conditions = [disruptionTarget('PreemptionByScheduler')];
  const { client } = world;
  await client.patch(pods, metadata, { metadata: { finalizers: [HELD] } }, { type: 'strategic' });
  await client.patch(
    pods,
    metadata,
    { status: { conditions } },
    { type: 'strategic', subresource: 'status' },
  );
  await client.delete(pods, metadata);
}

/** The grace period ends once the operator has begun to stop the other pods. */
export function endGracePeriod(world, changed) {
  const isHeld = ({ metadata }) => metadata.finalizers?.includes(HELD);
  if (!isTerminating(changed) || isHeld(changed)) return;
  const release = { metadata: { '$deleteFromPrimitiveList/finalizers': [HELD] } };
  for (const { metadata } of world.all(pods).filter(isHeld))
    world.client.patch(pods, metadata, release, { type: 'strategic' }).catch(() => {});
}

function oneAttemptAtATime(world) {
  const running = world.all(pods).filter((pod) => !isFinished(pod));
  return new Set(running.map(attemptNumberOf)).size > 1 && 'the pods of two attempts ran together';
}

/** `victims` pick the pod for each preemption. `runs(world)` says that the job is at work on `podCount` pods. */
export function preemptions(kind, victims, podCount, runs) {
  return victims.map((isVictim, failures) => ({
    name: failures ? 'preempt past the budget' : 'preempt within the budget',
    act: (world) => preempt(world, world.ready(isVictim).toSorted(byName)[0]),
    budget: oneAttemptAtATime,
    done(world) {
      const history = historyOf(world.one(kind));
      const isNext = (pod) => attemptNumberOf(pod) === failures + 2;
      return (
        runs(world) &&
        world.runs(podCount, isNext) &&
        history.disruptions === 1 &&
        history.failures === failures
      );
    },
  }));
}

const byName = (a, b) => a.metadata.name.localeCompare(b.metadata.name);
