import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { controllerRevisions, pods, services } from '../../../src/api/core-kinds.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { label, labelOf, modelServing, role } from '../../support/model-serving.ts';

const roles = [role('prefill', { replicas: 2 }), role('decode', { workers: 0 })];

test('each instance has an entry pod and its workers, and a Service if its role has a worker template', () => {
  const sim = served({ roles: [...roles, role('solo', { workerReplicas: 0 })] });
  expect(sim.names()).toEqual(
    ['decode-0-0', 'prefill-0-0', 'prefill-0-1', 'prefill-1-0', 'prefill-1-1', 'solo-0-0'].map(
      (end) => `llm-0-${end}`,
    ),
  );
  expect(sim.names(services)).toEqual(['llm-0-prefill-0-0', 'llm-0-prefill-1-0', 'llm-0-solo-0-0']);
  expect(sim.store.get(services, 'llm-0-prefill-1-0', 'default').spec).toEqual({
    clusterIP: 'None',
    publishNotReadyAddresses: true,
    selector: {
      [label('group-name')]: 'llm-0',
      [label('role')]: 'prefill',
      [label('role-id')]: 'prefill-1',
      [label('entry')]: 'true',
    },
  });
});

test('the revision is stored first, then the PodGroup, then the pods', () => {
  const created = served().writes.filter(({ verb }) => verb === 'create');
  expect(created.map(({ object }) => object.kind)).toEqual([
    'ControllerRevision',
    'PodGroup',
    'Pod',
    'Pod',
    'Service',
  ]);
});

test("every container learns its place, whatever the template's env says", () => {
  const env = [
    { name: 'WORKER_INDEX', value: '9' },
    { name: 'OWN', value: 'kept' },
  ];
  const podSpec = { initContainers: [{ name: 'fetch', image: 'v1', env }] };
  const { spec } = served({ roles: [role('decode', { workers: 2, container: { env }, podSpec })] }).pod(
    'llm-0-decode-0-2',
  );
  const expected = [
    env[1],
    { name: 'GROUP_SIZE', value: '3' },
    { name: 'ENTRY_ADDRESS', value: 'llm-0-decode-0-0.default' },
    { name: 'WORKER_INDEX', value: '2' },
  ];
  expect([spec.containers[0].env, spec.initContainers[0].env]).toEqual([expected, expected]);
});

test("a template's labels and annotations are copied, but cannot replace the operator's", () => {
  const decode = role('decode');
  decode.workerTemplate.metadata = {
    labels: { team: 'a', [label('role')]: 'other', [label('entry')]: 'true' },
    annotations: { note: 'b' },
  };
  const sim = served({ roles: [decode], metadata: { labels: { own: 'c' } } });
  const { labels, annotations } = sim.pod('llm-0-decode-0-1').metadata;
  expect(annotations.note).toBe('b');
  expect(sim.messages('FieldIgnored')).toHaveLength(2);
  expect(labels).toEqual({
    team: 'a',
    [label('name')]: 'llm',
    [label('group-name')]: 'llm-0',
    [label('role')]: 'decode',
    [label('role-id')]: 'decode-0',
    [label('revision')]: sim.status.updateRevision,
    [label('role-template-hash')]: expect.any(String),
  });
});

test('hashes are the same in every release', () => {
  const entry = served().pod('llm-0-decode-0-0');
  expect([labelOf(entry, 'revision'), labelOf(entry, 'role-template-hash')]).toMatchInlineSnapshot(`
    [
      "9236d9fbd5",
      "74570d2a30",
    ]
  `);
});

test('a deleted Service or revision comes back, and an edited Service is restored', () => {
  const sim = served({ roles });
  const [first, second] = sim.store.list(services);
  const edit = { publishNotReadyAddresses: false, selector: { app: 'other', [label('entry')]: null } };
  const lost = sim.lostBy(() => {
    sim.store.delete(first);
    sim.store.delete(sim.store.list(controllerRevisions)[0]);
    sim.store.patch(second, { spec: { ...edit, ports: [{ port: 80 }] } });
  });
  expect(lost).toEqual([]);
  expect(sim.names(controllerRevisions)).toEqual([`llm-${sim.status.updateRevision}`]);
  expect(sim.store.list(services).map(({ spec }) => spec)).toEqual([
    { ...second.spec, ports: [{ port: 80 }] },
    first.spec,
  ]);
});

test('a ModelServing that is being deleted creates nothing, and is not available without its pods', () => {
  const sim = served({ metadata: { finalizers: ['test/hold'] } });
  sim.store.delete(sim.serving);
  for (const pod of sim.pods) sim.store.delete(pod);
  sim.settle();
  expect([sim.pods, sim.condition('Available').status]).toEqual([[], 'False']);
});

describe('objects of another owner', () => {
  const ownerReferences = [{ kind: 'ModelServing', name: 'llm', uid: 'earlier', controller: true }];
  const stray = (name, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace: 'default',
      labels: { [label('name')]: 'llm', [label('group-name')]: 'llm-0' },
      ...metadata,
    },
    spec: { containers: [] },
  });

  test('what a deleted namesake left is waited out', () => {
    const sim = new ServingSimulation();
    const leftover = sim.store.create(stray('llm-0-decode-0-0', { ownerReferences }));
    expect(sim.lostBy(() => sim.serve())).toEqual([]);
    expect(sim.cause).toMatchObject({ reason: 'WaitingForLeftovers', stuck: false });
    sim.store.delete(leftover);
    sim.settle();
    expect(sim.status.availableReplicas).toBe(1);
  });

  test("a pod that merely has a group's labels outlives the group", () => {
    const sim = served();
    sim.store.create(stray('debug'));
    expect(sim.serve({ replicas: 0 }).names(pods)).toEqual(['debug']);
  });
});

describe('plugins', () => {
  const tweaks = (config, scope?) => ({ name: 'demo-pod-tweaks', config, scope });

  test('demo-pod-tweaks run in order, on the pods in their scope', () => {
    const sim = served({
      roles,
      plugins: [
        tweaks({ runtimeClassName: 'kata', annotations: { by: 'first' } }),
        tweaks(
          { annotations: { by: 'second' }, env: [{ name: 'GROUP_SIZE', value: '7' }] },
          { roles: ['prefill'], target: 'Worker' },
        ),
      ],
    });
    const marked = sim.pods.filter(({ metadata }) => metadata.annotations.by === 'second');
    expect(marked.map(({ metadata }) => metadata.name)).toEqual(['llm-0-prefill-0-1', 'llm-0-prefill-1-1']);
    expect(marked[0].spec.containers[0].env.map(({ value }) => value)).toEqual([
      '2',
      expect.any(String),
      '1',
      '7',
    ]);
    expect(sim.pods.map(({ spec }) => spec.runtimeClassName)).toEqual(Array(5).fill('kata'));
  });

  test('lws-standard-labels applies only under a LeaderWorkerSet', () => {
    const spec = { replicas: 2, plugins: [{ name: 'lws-standard-labels' }] };
    const ownerReferences = [{ kind: 'LeaderWorkerSet', name: 'set', uid: 'set' }];
    const labelsIn = (sim) => sim.pod('llm-1-decode-0-1').metadata.labels;
    expect(labelsIn(served({ ...spec, metadata: { ownerReferences } }))).toMatchObject({
      'leaderworkerset.sigs.k8s.io/name': 'set',
      'leaderworkerset.sigs.k8s.io/group-index': '1',
      'leaderworkerset.sigs.k8s.io/worker-index': '1',
      'leaderworkerset.sigs.k8s.io/group-key': createHash('sha1').update('set-1').digest('hex'),
    });
    expect(Object.keys(labelsIn(served(spec))).join()).not.toContain('leaderworkerset');
  });
});

test('events follow each instance, and a restart repeats none', () => {
  const sim = served();
  sim.restart();
  sim.settle();
  sim.apply(modelServing({ replicas: 0 }));
  sim.settle();
  expect(sim.events.map(({ reason, message }) => `${reason}: ${message}`)).toEqual(
    ['Creating', 'Running', 'Deleting'].map(
      (phase) => `Role${phase}: Role decode/decode-0 in ServingGroup llm-0 is now ${phase}`,
    ),
  );
});

test("Muster's variables come before one that refers to them, so that the kubelet expands it", () => {
  const container = { env: [{ name: 'URL', value: 'http://$(ENTRY_ADDRESS):8000' }] };
  const { env } = served({ roles: [role('decode', { container })] }).pods[0].spec.containers[0];
  expect(env.map(({ name }) => name)).toEqual(['GROUP_SIZE', 'ENTRY_ADDRESS', 'WORKER_INDEX', 'URL']);
});
