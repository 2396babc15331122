// TensorFusion's operator listens on ports 8080, 9443 and 10259 of every interface, so run this in a network namespace.
// It needs an address there besides loopback, as on one end of a veth pair.
import { join } from 'node:path';
import { readdirSync } from 'node:fs';
import { expect, inject, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { isReady } from '../../../src/common/pods/state.ts';
import { mutatingWebhookConfigurations } from '../../../src/engine/admission/registration.ts';
import { createAuthority } from '../../../src/kube/certificates.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { until, untilIdle } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { folderWith } from '../../support/files.ts';
import { freeAddress, gpuBed, REGISTRATION } from '../../support/gpu-pool-bed.ts';
import {
  clientDeployment,
  clientTemplate,
  gpuMachine,
  gpuPool,
  gpuWorkload,
  sized,
  tf,
} from '../../support/gpu-pool.ts';
import { discover, DISCOVERY, idsOf, wrongSharesIn } from '../../support/gpu-shares.ts';
import { describeWithPeer, runPeer } from '../../support/peer.ts';
import { muster } from '../../support/sandbox-commands.ts';
import { followPods } from '../../support/swap.ts';
import { readManifests } from '../../support/upstream.ts';

const { MUSTER_TENSOR_FUSION: program, MUSTER_TENSOR_FUSION_SOURCE: source } = process.env;
const CHART = join(source ?? '', 'charts/tensor-fusion');
const WEBHOOK = { name: 'tensor-fusion' };

/** With the scheduler's configuration from its chart. Alerts and autoscaling, which need other servers, stay off. */
async function startTensorFusion({ client, namespace }) {
  const authority = await createAuthority('tensor-fusion', {
    notBefore: new Date(0),
    notAfter: new Date(Date.now() + 3_600_000),
  });
  const { cert, key } = await authority.issue('webhook', { hosts: ['127.0.0.1'] });
  const [{ schedulerConfig }] = readManifests(join(CHART, 'values.yaml'));
  const folder = folderWith({
    'k8s-webhook-server/serving-certs/tls.crt': cert,
    'k8s-webhook-server/serving-certs/tls.key': key,
    'config.yaml': '{}',
    'gpu-info.yaml': '[]',
    'scheduler.yaml': JSON.stringify({ ...schedulerConfig, leaderElection: { leaderElect: false } }),
  });
  const flags = [
    '--health-probe-bind-address=0',
    `--dynamic-config=${folder}/config.yaml`,
    `--gpu-info-config=${folder}/gpu-info.yaml`,
    `--scheduler-config=${folder}/scheduler.yaml`,
    `--metrics-path=${folder}/metrics.log`,
  ];
  const stop = runPeer([program, ...flags], {
    KUBECONFIG: inject('kubeconfig'),
    OPERATOR_NAMESPACE: namespace,
    TMPDIR: folder,
  });
  const webhook = {
    name: 'pods.tensor-fusion.ai',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: {
      url: 'https://127.0.0.1:9443/mutate-v1-pod',
      caBundle: Buffer.from(authority.cert).toString('base64'),
    },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
    objectSelector: { matchLabels: { [tf('enabled')]: 'true' } },
  };
  await client.create(mutatingWebhookConfigurations, { metadata: WEBHOOK, webhooks: [webhook] });
  return async () => {
    await client.delete(mutatingWebhookConfigurations, WEBHOOK);
    await stop('SIGKILL');
  };
}

describeWithPeer(
  'TensorFusion',
  'MUSTER_TENSOR_FUSION',
  'MUSTER_TENSOR_FUSION_SOURCE',
)('TensorFusion 1.46', () => {
  test('is swapped for Muster and back, with no pod restarted and no share lost', async () => {
    await useCrds(
      ...readdirSync(join(CHART, 'crds')).flatMap((file) => readManifests(join(CHART, 'crds', file))),
    );
    const endpoint = await freeAddress();
    const bed = await gpuBed({ gpuWorkerScheduler: undefined, connectionBindAddress: endpoint });
    const { client, namespace } = bed;
    const [shares, disturbed] = [new Map(), new Set()];
    followPods(bed, (pod, isGone) => {
      const { uid, name, deletionTimestamp } = pod.metadata;
      const ids = idsOf(pod).join();
      if (isGone || deletionTimestamp || (shares.get(uid) || ids) !== ids) disturbed.add(name);
      shares.set(uid, ids);
    });

    /** Until so many pods hold a share, and the GPU objects say that so much compute is taken. */
    async function untilHeld(count, tflops) {
      await until(async () => {
        const holders = (await bed.list(pods)).filter((pod) => isReady(pod) && idsOf(pod).length > 0);
        const free = (await client.list(gpus)).reduce(
          (sum, { status }) => sum + Number(status.available.tflops),
          0,
        );
        if (disturbed.size > 0) return true;
        expect([holders.length, 400 - free]).toEqual([count, tflops]);
        return true;
      }, 60_000);
      expect([...disturbed, ...(await wrongSharesIn(client))]).toEqual([]);
    }
    const asking = (tflops, more = {}) =>
      clientTemplate(
        { 'tflops-request': tflops, 'tflops-limit': '100', gpupool: 'main-pool', ...more },
        { nodeSelector: { team: 'pool' } },
      );
    const workload = (name, tflops, spec) =>
      bed.create(gpuWorkload(name, { poolName: 'main-pool', resources: sized(tflops, '2Gi'), ...spec }));

    let stopOld = await startTensorFusion(bed);
    await Promise.all(['a', 'b'].map((name) => bed.create(gpuMachine(name))));
    const podTemplate = { template: { spec: { containers: [] } } };
    const config = {
      hypervisor: { podTemplate },
      worker: { podTemplate: { template: { spec: { containers: [{ name: 'tensorfusion-worker' }] } } } },
      nodeDiscovery: { ...DISCOVERY.nodeDiscovery, podTemplate },
      client: {
        patchToPod: {},
        patchEmbeddedWorkerToPod: {},
        operatorEndpoint: `http://tensor-fusion.${namespace}:8080`,
      },
    };
    // Below this, TensorFusion gives up no idle node.
    const capacityConfig = { minResources: { tflops: '400' }, warmResources: { tflops: '400' } };
    const spec = {
      gpuPools: [
        { name: 'pool', isDefault: true, specTemplate: gpuPool({ config, spec: { capacityConfig } }).spec },
      ],
    };
    await bed.create({
      apiVersion: 'tensor-fusion.ai/v1',
      kind: 'TensorFusionCluster',
      metadata: { name: 'main' },
      spec,
    });
    await Promise.all(['a', 'b'].map((name) => discover(client, name, 2)));
    await until(async () => (await bed.podsOf('hypervisor')).filter(isReady).length === 2);
    const nodeAffinity = {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: 'team', operator: 'In', values: ['pool'] }] }],
      },
    };
    await workload('served', '30', { replicas: 2, nodeAffinity });
    await workload('wide', '20', { gpuCount: 2 });
    await bed.create(clientDeployment('remote', 1, asking('10')));
    await bed.create(clientDeployment('local', 1, asking('15', { 'is-local-gpu': 'true' })));
    await untilHeld(5, 125);

    const rehearsal = await muster(
      'run',
      '--dry-run',
      `--kubeconfig=${inject('kubeconfig')}`,
      '--controllers=gpupool',
      `--gpu-pool-namespace=${namespace}`,
    );
    expect(rehearsal, rehearsal.stdout).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('TensorFusionCluster main'),
    });
    await stopOld();
    await bed.startOperator();
    await bed.untilInjecting();
    await untilIdle(bed.operator);
    await untilHeld(5, 125);

    // A client of TensorFusion's gets the same worker from Muster.
    const [{ metadata, spec: link, status }] = await bed.list(connections);
    const { uid } = metadata.ownerReferences[0];
    const request = {
      spec: { boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name: link.clientPod, uid } },
    };
    const path = pathOf({ ...pods, plural: 'serviceaccounts' }, { namespace, name: 'default' }, 'token');
    const { token } = (await client.json({ method: 'POST', path, body: JSON.stringify(request) })).status;
    const answer = await fetch(
      `http://${endpoint}/api/connection?name=${metadata.name}&namespace=${namespace}`,
      { headers: { authorization: `Bearer ${token}` } },
    );
    expect(await answer.text()).toBe(status.connectionURL);

    await bed.patch(workloads, 'served', { spec: { replicas: 3 } });
    await bed.kubectl('scale', 'deployment/remote', 'deployment/local', '--replicas=2');
    await workload('new', '60', {});
    await untilHeld(9, 240);
    await untilIdle(bed.operator);

    await bed.operator.stop();
    await client.delete(mutatingWebhookConfigurations, REGISTRATION);
    stopOld = await startTensorFusion(bed);
    await workload('back', '50', {});
    await untilHeld(10, 290);
    // TensorFusion replaces outdated workers in the pass after it has written its own hash here.
    await until(async () => {
      const hashes = new Map(
        (await bed.list(workloads)).map((each) => [each.metadata.name, each.status?.podTemplateHash]),
      );
      for (const {
        metadata: { labels },
      } of await bed.podsOf('worker'))
        expect(labels[tf('pod-template-hash')]).toBe(hashes.get(labels[tf('workload')]));
      return true;
    });
    await untilHeld(10, 290);
    expect((await client.get(gpuPools, { name: 'main-pool' })).status.readyNodes).toBe(2);
    await stopOld();
  });
});
