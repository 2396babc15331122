import { expect, test } from 'vitest';
import { controllerRevisions, pods, services } from '../../../src/api/core-kinds.ts';
import { until } from '../../support/cluster.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import {
  BY_ROLE,
  byGroup,
  imageOf,
  modelServing,
  namesOf,
  role,
  uidsOf,
} from '../../support/model-serving.ts';

const rolesOn = (image) => [role('prefill', { image }), role('decode', { image, workers: 0 })];

test('groups start, roll within their budget across a restart, scale, and then cause no write', async () => {
  const bed = await servingBed();
  await bed.serve({ replicas: 3, roles: rolesOn('v1') });
  await bed.untilAvailable(3);
  expect(namesOf(await bed.list(services))).toEqual([0, 1, 2].map((n) => `llm-${n}-prefill-0-0`));

  const readyCounts = await bed.watchReadyGroups(3);
  await bed.edit({ template: { roles: rolesOn('v2') } });
  await until(() => readyCounts.includes(2));
  await bed.operator.stop();
  await bed.startOperator();
  const { updateRevision, labelSelector } = await bed.untilAvailable(3);
  expect(Math.min(...readyCounts)).toBe(2);
  expect((await bed.list(pods)).map(imageOf)).toEqual(Array(9).fill('v2'));
  expect(namesOf(await bed.list(controllerRevisions))).toEqual([`llm-${updateRevision}`]);

  await bed.kubectl('scale', 'modelserving/llm', '--replicas=1');
  await bed.untilAvailable(1);
  const scale = JSON.parse(await bed.kubectl('get', 'modelserving/llm', '--subresource=scale', '-ojson'));
  expect(scale.status).toEqual({ replicas: 1, selector: labelSelector });
  expect(namesOf(await bed.list(pods, labelSelector))).toEqual(['llm-0-prefill-0-0']);
  await bed.expectQuiet();
});

test('a worker deleted while the operator is down has its instance rebuilt', async () => {
  const bed = await servingBed();
  await bed.serve({ roles: rolesOn('v1') });
  await bed.untilAvailable(1);
  const before = uidsOf(await bed.list(pods));
  await bed.operator.stop();
  await bed.delete(pods, 'llm-0-prefill-0-1', { gracePeriodSeconds: 0 });
  await bed.startOperator();
  await until(() => bed.get(pods, 'llm-0-prefill-0-1'));
  const after = uidsOf(
    await until(async () => ((await bed.list(pods)).length === 3 ? bed.list(pods) : undefined)),
  );
  expect(Object.keys(before).filter((name) => before[name] === after[name])).toEqual(['llm-0-decode-0-0']);
});

test('a pod that the API server rejects shows in a condition and an event', async () => {
  const bed = await servingBed();
  await bed.serve({
    roles: [role('decode', { container: { volumeMounts: [{ name: 'weights', mountPath: '/w' }] } })],
  });
  expect(await bed.untilStalled()).toMatchObject({
    reason: 'Rejected',
    message: expect.stringContaining('weights'),
  });
  await until(async () => (await bed.events('llm')).some(({ reason }) => reason === 'Rejected'));
  await bed.edit({ template: { roles: [role('decode')] } });
  await bed.untilAvailable(1);
});

test('the CRD refuses a bad spec, with no webhook', async () => {
  const bed = await servingBed({ operator: false });
  const attempt = (spec) => bed.create(modelServing(spec), { dryRun: 'All' });
  const withRole = (changes) => ({ roles: [role('decode', changes)] });
  const refused = [
    [{ replicas: -1 }, 'spec.replicas'],
    [{ name: '7b' }, 'must start with a letter'],
    [{ name: 'a'.repeat(51) }, 'choose a shorter name'],
    [{ roles: [] }, 'spec.template.roles'],
    [{ roles: [role('Prefill')] }, 'roles[0].name'],
    [{ roles: [role('a'), role('a')] }, 'a name of its own'],
    [withRole({ workerTemplate: undefined }), 'workerTemplate.spec is required'],
    [withRole({ entryTemplate: {} }), 'entryTemplate.spec is required'],
    [byGroup({ maxUnavailable: 0 }), 'maxUnavailable'],
    [byGroup({ maxUnavailable: '0%' }), 'maxUnavailable'],
    [byGroup({ partition: '101%' }), 'partition'],
    [{ rolloutStrategy: { type: 'RoleRollingUpdate', rollingUpdateConfiguration: {} } }, 'on the roles'],
    [{ ...BY_ROLE, ...withRole({ maxUnavailable: 2 }) }, 'must not exceed its replicas'],
    [{ ...BY_ROLE, recoveryPolicy: 'ServingGroupRecreate' }, 'cannot be used with'],
    [{ template: { gangPolicy: { minRoleReplicas: { decode: 2 } } } }, 'minRoleReplicas'],
    [{ template: { gangPolicy: { minRoleReplicas: { other: 0 } } } }, 'minRoleReplicas'],
    [{ plugins: [{ name: 'unknown' }] }, 'plugins[0].name'],
    [{ plugins: [{ name: 'demo-pod-tweaks', scope: { target: 'Leader' } }] }, 'scope.target'],
  ];
  for (const [spec, words] of refused)
    await expect(attempt(spec), JSON.stringify(spec)).rejects.toThrow(words);

  await attempt({ name: 'a'.repeat(50), replicas: 0, ...byGroup({ maxUnavailable: '25%', partition: 0 }) });
  await attempt({ ...BY_ROLE, roles: [role('405b', { maxUnavailable: '50%', partition: 1 })] });
  await bed.serve({ template: { gangPolicy: { minRoleReplicas: { decode: 1 } } } });
  await expect(bed.edit({ template: { gangPolicy: { minRoleReplicas: { decode: 0 } } } })).rejects.toThrow(
    'immutable',
  );
  await expect(bed.edit({ template: { gangPolicy: { minRoleReplicas: null } } })).rejects.toThrow(
    'immutable',
  );
  await expect(bed.edit({ template: { gangPolicy: null } })).rejects.toThrow('cannot be removed');
});
