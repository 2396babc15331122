import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { summarize } from '../../../src/workloads/model-serving/status.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { BY_ROLE, byGroup, role } from '../../support/model-serving.ts';

test.each([
  [
    'spec.rolloutStrategy.rollingUpdateConfiguration.partition',
    'llm-0',
    (image, partition) => ({ replicas: 2, roles: [role('decode', { image })], ...byGroup({ partition }) }),
  ],
  [
    'spec.template.roles[0].partition',
    'instances of role decode in llm-0',
    (image, partition) => ({ roles: [role('decode', { image, replicas: 2, partition })], ...BY_ROLE }),
  ],
])('a rollout says when it waits at %s', (field, kept, spec) => {
  const sim = served(spec('v1', 1));
  expect([sim.cause, sim.condition('RolloutHeld')]).toEqual([undefined, undefined]);
  sim.serve(spec('v2', 1));
  const told = {
    reason: 'WaitingAtPartition',
    message: `the rollout waits at partition 1, which keeps ${kept} at an earlier revision`,
  };
  expect(sim.cause).toEqual({ ...told, stuck: false, next: `Lower ${field} to go on.` });
  expect(sim.condition('RolloutHeld')).toMatchObject(told);
  expect(summarize(sim.serving)).toMatchObject({ state: 'Available', cause: told });
  sim.serve(spec('v2', 0));
  expect([sim.cause, sim.condition('RolloutHeld')]).toEqual([undefined, undefined]);
});

test('the cause is the pod that failed first, not the one that followed it', () => {
  const sim = served({ template: { restartGracePeriodSeconds: 60 } });
  for (const name of ['llm-0-decode-0-1', 'llm-0-decode-0-0']) {
    sim.now += 1000;
    sim.crash(name);
  }
  sim.settle();
  expect(sim.cause.about.name).toBe('llm-0-decode-0-1');
  sim.advance(MINUTE);
  expect(sim.messages('DeletingFailedPod')).toEqual([expect.stringContaining('llm-0-decode-0-1')]);
});

test('an operator that forgets its notes at every step rebuilds the same pods', () => {
  const lostWhen = (forgets) => {
    const sim = served({ replicas: 2, template: { restartGracePeriodSeconds: 30 } });
    return [20_000, 10_000, 20_000, 10_000].map((wait, step) =>
      sim.lostBy(() => {
        if (step % 2 === 0) sim.crash('llm-1-decode-0-1');
        if (forgets) sim.restart();
        sim.settle();
        sim.advance(wait);
      }),
    );
  };
  const instance = ['llm-1-decode-0-0', 'llm-1-decode-0-1'];
  expect([lostWhen(false), lostWhen(true)]).toEqual(Array(2).fill([[], instance, [], instance]));
});
