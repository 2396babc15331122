import { expect, inject, onTestFinished, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until, untilIdle } from '../../support/cluster.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { kubeconfigFor } from '../../support/identity.ts';
import { rayCluster } from '../../support/ray-cluster.ts';
import { muster } from '../../support/sandbox-commands.ts';

const dryRun = (bed, kubeconfig, ...flags) =>
  muster(
    'run',
    '--dry-run',
    '--controllers=ray',
    `--kubeconfig=${kubeconfig}`,
    `--watch-namespace=${bed.namespace}`,
    ...flags,
  );

test('it passes workloads that would go on, lists those that would not, and only reads', async () => {
  const bed = await testBed();
  const proxy = await faultProxy();
  for (const name of ['steady', 'shrunk']) await bed.create(rayCluster({ metadata: { name } }));
  await until(async () => (await bed.list(rayClusters)).every(({ status }) => status?.state === 'ready'));
  await untilIdle(bed.operator);
  await bed.operator.stop();
  expect(await dryRun(bed, proxy.kubeconfig)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('/steady: no change'),
  });

  await bed.patch(
    rayClusters,
    'shrunk',
    [{ op: 'add', path: '/spec/workerGroupSpecs/0/replicas', value: 0 }],
    { type: 'json' },
  );
  await bed.create(rayCluster({ metadata: { name: 'secure' }, tlsOptions: { enabled: true } }));
  const { code, stdout } = await dryRun(bed, proxy.kubeconfig);
  expect(code).toBe(1);
  expect(stdout).toContain('/shrunk\n  Muster would delete 2 Pods\n');
  expect(stdout).toContain('/secure\n  CertManagerMissing: spec.tlsOptions needs ');
  expect(stdout).toContain('Of 3 workloads, 2 would not go on as before.');
  expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  expect(await bed.list(pods)).toHaveLength(6);
});

test("it warns of a CRD in the old operator's release, of its webhook, and of its Lease being elsewhere", async () => {
  const bed = await testBed({ operator: false });
  const crd = ['annotate', '--overwrite', 'crd', 'rayjobs.ray.io'];
  await bed.kubectl(...crd, 'meta.helm.sh/release-name=kuberay', 'helm.sh/resource-policy-');
  onTestFinished(() => bed.kubectl(...crd, 'meta.helm.sh/release-name-', 'helm.sh/resource-policy=keep'));
  const webhook = {
    name: 'vraycluster.kb.io',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace: bed.namespace, name: 'kuberay-webhook' } },
    objectSelector: { matchLabels: { never: 'called' } },
    rules: [
      { apiGroups: ['ray.io'], apiVersions: ['v1'], resources: ['rayclusters'], operations: ['UPDATE'] },
    ],
  };
  const kind = 'ValidatingWebhookConfiguration';
  await bed.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: 'kuberay' },
    webhooks: [webhook],
  });
  onTestFinished(() => bed.kubectl('delete', kind, 'kuberay'));
  await bed.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'ray-operator-leader' },
    spec: { holderIdentity: 'kuberay' },
  });

  const { code, stdout } = await dryRun(bed, inject('kubeconfig'));
  expect(code).toBe(0);
  expect(stdout).toContain('uninstalling the Helm release kuberay can delete rayjobs.ray.io');
  expect(stdout).toContain(
    `${kind} kuberay refuses every edit once Service ${bed.namespace}/kuberay-webhook is gone`,
  );
  expect(stdout).toContain(`Set --ray-lease-namespace=${bed.namespace}`);
});

test('it gives no all-clear to a user who may not see everything', async () => {
  const bed = await testBed({ operator: false });
  await bed.kubectl('create', 'role', 'pods', '--verb=list', '--resource=pods');
  await bed.kubectl('create', 'rolebinding', 'pods', '--role=pods', `--serviceaccount=${bed.namespace}:peek`);
  expect(await dryRun(bed, await kubeconfigFor(bed, 'peek'))).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('you may not list rayclusters.ray.io'),
  });
});
