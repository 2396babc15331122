import { expect, test } from 'vitest';
import { served } from '../../support/model-serving-simulation.ts';
import { BY_ROLE, byGroup, role } from '../../support/model-serving.ts';

const ROLE = 'spec.template.roles[0]';
const PACE = 'spec.rolloutStrategy.rollingUpdateConfiguration';
const withRole = (changes) => ({ roles: [role('decode', changes)] });
const atLeast = (minRoleReplicas) => ({ template: { gangPolicy: { minRoleReplicas } } });

test.each([
  ['spec.replicas', { replicas: -1 }],
  ['spec.replicas', { replicas: 2_000_000_000 }],
  ['spec.replicas', { replicas: 2_000_000_000, ...withRole({ replicas: 0 }) }],
  ['metadata.name', { name: 'llama-3.1' }],
  ['metadata.name', { name: 'a'.repeat(51) }],
  ['spec.template.roles', { roles: [] }],
  [`${ROLE}.name`, { roles: [role('Prefill')] }],
  ['spec.template.roles[1].name', { roles: [role('a'), role('a')] }],
  [`${ROLE}.replicas`, withRole({ replicas: -1 })],
  [`${ROLE}.workerReplicas`, withRole({ workerReplicas: -1 })],
  [`${ROLE}.workerTemplate.spec.containers`, withRole({ workerTemplate: undefined })],
  [`${ROLE}.entryTemplate.spec.containers`, withRole({ entryTemplate: {} })],
  [`${ROLE}.entryTemplate.spec.containers[0].image`, withRole({ image: 'vllm :1', workers: 0 })],
  [`${ROLE}.maxUnavailable`, { ...BY_ROLE, ...withRole({ maxUnavailable: 2 }) }],
  [`${ROLE}.maxUnavailable`, { ...BY_ROLE, ...withRole({ maxUnavailable: 0 }) }],
  [`${PACE}.maxUnavailable`, byGroup({ maxUnavailable: '0%' })],
  [`${PACE}.maxUnavailable`, byGroup({ maxUnavailable: 'half' })],
  [`${PACE}.partition`, byGroup({ partition: '101%' })],
  [`${PACE}.partition`, byGroup({ partition: -1 })],
  [PACE, { rolloutStrategy: { type: 'RoleRollingUpdate', rollingUpdateConfiguration: {} } }],
  ['spec.recoveryPolicy', { ...BY_ROLE, recoveryPolicy: 'ServingGroupRecreate' }],
  ['spec.template.gangPolicy.minRoleReplicas.other', atLeast({ other: 1 })],
  ['spec.template.gangPolicy.minRoleReplicas.decode', atLeast({ decode: 2 })],
  ['spec.plugins[0].name', { plugins: [{ name: 'unknown' }] }],
  ['spec.plugins[0].scope.target', { plugins: [{ name: 'demo-pod-tweaks', scope: { target: 'Leader' } }] }],
  ['spec.plugins[0].config.env', { plugins: [{ name: 'demo-pod-tweaks', config: { env: 'A=1' } }] }],
])('a bad %s is named, and nothing is created (%#)', (field, spec) => {
  const sim = served(spec);
  expect(sim.cause.problems.map((problem) => problem.field)).toEqual([field]);
  expect(sim.status.conditions).toMatchObject([
    { type: 'Stalled', reason: 'InvalidSpec', message: expect.stringContaining(field) },
  ]);
  expect(sim.store.all()).toHaveLength(1);
});

test('an invalid edit leaves running groups alone and counted, and undoing it restarts nothing', () => {
  const sim = served({ replicas: 2 });
  const lost = sim.lostBy(() => {
    sim.serve({ replicas: 1, ...withRole({ image: 'two words' }), ...byGroup({ maxUnavailable: 0 }) });
    expect(sim.cause.problems).toHaveLength(3);
    expect(sim.status).toMatchObject({ observedGeneration: 2, replicas: 2, availableReplicas: 2 });
    sim.serve({ replicas: 2 });
  });
  expect([lost, sim.condition('Stalled')]).toEqual([[], undefined]);
});

test('a field without effect gets a warning, and the groups run', () => {
  const sim = served({
    schedulerName: '',
    ...withRole({ maxUnavailable: 2, partition: 1 }),
    template: { gangPolicy: { minRoleReplicas: { decode: 1 } }, networkTopology: { groupPolicy: {} } },
    plugins: [{ name: 'demo-pod-tweaks', config: { runtime: 'kata' }, scope: { roles: ['prefil'] } }],
  });
  expect(sim.messages('FieldIgnored').map((message) => message.split(':')[0])).toEqual([
    `${ROLE}.maxUnavailable`,
    `${ROLE}.partition`,
    'spec.plugins[0].config.runtime',
    'spec.plugins[0].scope.roles',
    'spec.template.networkTopology',
    'spec.template.gangPolicy',
  ]);
  expect(sim.status.availableReplicas).toBe(1);
});
