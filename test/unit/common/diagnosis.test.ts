import { expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { withCommonCauses } from '../../../src/common/pods/common-causes.ts';
import { whyStuck } from '../../../src/common/pods/diagnosis.ts';
import { waiting } from '../../../src/plan/cause.ts';

const at = (time) => `2026-01-0${time}:00Z`;
const metadata = { name: 'a', namespace: 'default', uid: 'a', creationTimestamp: at('1T00:00') };

function restartedPod(unreadySince, terminated) {
  const state = { running: { startedAt: at('1T12:00') } };
  return {
    metadata,
    spec: { containers: [{ name: 'main' }] },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: at(unreadySince) }],
      containerStatuses: [{ name: 'main', ready: false, restartCount: 1, state, lastState: { terminated } }],
    },
  };
}

test.for([
  ['OOMKilled', { reason: 'OOMKilled', exitCode: 137 }],
  ['CrashLoop', { reason: 'Error', exitCode: 1 }],
])('%s is the cause only if the pod has not been ready since', ([reason, exit]) => {
  expect(whyStuck(restartedPod('1T11:59', exit)).reason).toBe(reason);
  expect(whyStuck(restartedPod('8T09:00', exit))).toBeUndefined();
});

test('the log command of a restarted container asks for the run that failed', () => {
  expect(whyStuck(restartedPod('1T11:59', { exitCode: 1 })).next).toMatch(/-c main -n default --previous$/);
});

function planWith({ cause, owned, now, warning }) {
  const controller = withCommonCauses({
    uses: [pods, jobs].map((kind) => ({ kind, watch: 'all' })),
    plan: () => ({ cause }),
  });
  const list = ({ kind }, { owner }) => (owner === 'owner' ? owned.filter((each) => each.kind === kind) : []);
  return controller.plan({ metadata: { uid: 'owner' } }, { now: Date.parse(at(now)), list, warning });
}

test('a pod that never finishes terminating is named, if the workload is waiting', () => {
  const owned = [{ kind: 'Pod', metadata: { ...metadata, deletionTimestamp: at('1T12:00') } }];
  const cause = waiting('Starting', 'pods are starting');
  expect(planWith({ cause, owned, now: '1T12:00' })).toEqual({ cause, wakeAt: Date.parse(at('1T12:01')) });
  expect(planWith({ cause, owned, now: '1T12:01' }).cause).toMatchObject({
    reason: 'PodStuckTerminating',
    message: 'pod a is stuck terminating',
  });
  expect(planWith({ owned, now: '1T12:01' }).cause).toBeUndefined();
});

test("the refusal of a Job's pod is quoted, without the name that changes at each attempt", () => {
  const warning = () =>
    'Error creating: pods "a-x7k2p" is forbidden: violates PodSecurity "restricted:latest"';
  const causeFor = (status) =>
    planWith({ owned: [{ kind: 'Job', metadata, status }], now: '1T00:01', warning }).cause;
  expect(causeFor({})).toMatchObject({
    reason: 'Forbidden',
    message: 'could not create the pod of Job a: violates PodSecurity "restricted:latest"',
  });
  expect(causeFor({ active: 1 })).toBeUndefined();
  expect(causeFor({ succeeded: 1 })).toBeUndefined();
});
