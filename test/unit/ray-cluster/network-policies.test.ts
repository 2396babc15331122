import { expect, test } from 'vitest';
import { networkPolicies } from '../../../src/workloads/ray/cluster/api/children.ts';
import { namesOf, rayCluster, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';
import { jobClusterSpec, simulatedJob } from '../../support/ray-job.ts';

const OWN_PODS = [{ podSelector: { matchLabels: { 'ray.io/cluster': 'demo' } } }];
const DNS = { ports: [{ port: 53, protocol: 'UDP' }] };
const isolated = (networkPolicy = {}, spec = {}, setup = {}) =>
  simulateCluster(rayCluster({ networkPolicy, ...spec }), setup);
const policiesOf = (world) => namesOf(world.sim.store.list(networkPolicies));

test("the policies come before any pod, and a group's entry replaces the rules for all workers", () => {
  const world = isolated(
    { worker: { egressRules: [DNS] }, workerGroups: [{ groupName: 'sealed' }] },
    { groups: [workerGroup('small', 1), workerGroup('sealed', 1)] },
  );
  const kinds = world.sim.writes.filter(({ verb }) => verb === 'create').map(({ object }) => object.kind);
  expect(kinds.lastIndexOf('NetworkPolicy')).toBeLessThan(kinds.indexOf('Pod'));
  expect(world.get(networkPolicies, 'demo-workers-small').spec).toEqual({
    podSelector: {
      matchLabels: { 'ray.io/cluster': 'demo', 'ray.io/node-type': 'worker', 'ray.io/group': 'small' },
    },
    policyTypes: ['Ingress', 'Egress'],
    ingress: [{ from: OWN_PODS }],
    egress: [{ to: OWN_PODS }, DNS],
  });
  expect(world.get(networkPolicies, 'demo-workers-sealed').spec.egress).toEqual([{ to: OWN_PODS }]);
  for (const { metadata } of world.pods()) {
    const selecting = world.sim.store
      .list(networkPolicies)
      .filter(({ spec }) =>
        Object.entries(spec.podSelector.matchLabels).every(([k, v]) => metadata.labels[k] === v),
      );
    expect(selecting).toHaveLength(1);
  }
  expect(world.writesAfterRestart()).toEqual([]);
});

test('no pod starts while a policy is refused', () => {
  const refuse = ({ kind }) =>
    kind === networkPolicies ? { problem: 'invalid', message: 'bad CIDR' } : undefined;
  const world = isolated({}, {}, { refuse });
  expect([world.pods(), world.cause.message]).toEqual([[], expect.stringContaining('bad CIDR')]);
});

test('drift and edits are corrected in place, additions included', () => {
  const world = isolated({ head: { egressRules: [DNS] } }, { upgradeStrategy: { type: 'Recreate' } });
  const head = () => world.get(networkPolicies, 'demo-head');
  const { spec } = head();
  world.patch(head(), { spec: { ingress: [{ from: [{ ...OWN_PODS[0], namespaceSelector: {} }] }] } });
  expect(head().spec).toEqual(spec);
  world.edit((edited) => (edited.networkPolicy = { mode: 'DenyAllIngress' }));
  expect([head().spec.policyTypes, head().spec.egress, world.writes('delete')]).toEqual([
    ['Ingress'],
    undefined,
    [],
  ]);
});

test("a removed group's policy goes after its pods, and all go with the field", () => {
  const world = isolated();
  const unpin = world.pin(world.pods('small')[0]);
  world.edit((spec) => (spec.workerGroupSpecs = []));
  expect(policiesOf(world)).toEqual(['demo-head', 'demo-workers-small']);
  unpin();
  expect(policiesOf(world)).toEqual(['demo-head']);
  world.edit((spec) => delete spec.networkPolicy);
  expect(policiesOf(world)).toEqual([]);
});

test("somebody else's policy of the name is left, and another cluster's holds the pods back", () => {
  const foreign = (ownerReferences?) => (sim) =>
    sim.apply({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'demo-head', namespace: 'default', ownerReferences },
      spec: { podSelector: {} },
    });
  const world = isolated({}, {}, { before: foreign() });
  expect([world.status.state, world.get(networkPolicies, 'demo-head').spec]).toEqual([
    'ready',
    { podSelector: {} },
  ]);
  expect(world.events('NetworkPolicyNameCollision')).toHaveLength(1);
  const other = {
    apiVersion: 'ray.io/v1',
    kind: 'RayCluster',
    name: 'demo',
    uid: 'earlier',
    controller: true,
  };
  expect(isolated({}, {}, { before: foreign([other]) }).pods()).toEqual([]);
});

test("a rule for KubeRay's operator alone draws a warning", () => {
  const warnings = (...names) => {
    const from = names.map((name) => ({ podSelector: { matchLabels: { 'app.kubernetes.io/name': name } } }));
    return isolated({ head: { ingressRules: [{ from }] } }).events('OperatorNotAdmitted').length;
  };
  expect([warnings('kuberay-operator'), warnings('kuberay-operator', 'muster')]).toEqual([1, 0]);
});

test("a RayJob's head admits its submitter to the dashboard", async () => {
  const run = await simulatedJob({
    rayClusterSpec: jobClusterSpec({ networkPolicy: { mode: 'DenyAllIngress' } }),
  });
  const [, rule] = run.store.get(networkPolicies, `${run.cluster.metadata.name}-head`, 'ml').spec.ingress;
  expect(rule.ports).toEqual([{ protocol: 'TCP', port: 8265 }]);
  expect(Object.keys(rule.from[0].podSelector.matchLabels)).toHaveLength(2);
  expect(run.submitterPod.metadata.labels).toMatchObject(rule.from[0].podSelector.matchLabels);
});
