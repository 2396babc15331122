// A platform team's whole path, on a cluster of its own: install the chart, run every kind, lose the leader, uninstall.
import { Readable } from 'node:stream';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { CHART, helm } from '../../scripts/helm.ts';
import { NODE_NAME } from '../../src/sandbox/addresses.ts';
import { DEFAULT_RAY_VERSION } from '../../src/sandbox/image/ray-version.ts';
import { aliasImage, loadImages } from '../../src/sandbox/image/store.ts';
import { whyNoRealPods } from '../../src/sandbox/isolation.ts';
import { packageFile } from '../../src/sandbox/paths.ts';
import { run } from '../../src/sandbox/programs.ts';
import { progressOn } from '../../src/sandbox/progress.ts';
import { startSandbox } from '../../src/sandbox/start.ts';
import { buildOperatorImage } from '../support/operator-image.ts';
import { readManifests } from '../support/upstream.ts';

const whyNot = await whyNoRealPods();
if (whyNot) console.warn(`Skipping the installation of the chart: ${whyNot}.`);

const SYSTEM = '--namespace=muster-system';
let sandbox;

const withInput = (input, ...args) =>
  run(
    [sandbox.kubectl, `--kubeconfig=${sandbox.kubeconfig}`, `--cache-dir=${sandbox.dir}/kubectl`, ...args],
    { input },
  );
const kubectl = (...args) => withInput(undefined, ...args);
const create = (items, ...flags) =>
  withInput(
    Readable.from(JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    'create',
    '--filename=-',
    ...flags,
  );
const get = async (...args) => JSON.parse(await kubectl('get', '--output=json', ...args));
const example = (name) => readManifests(packageFile(`examples/${name}.yaml`));
const eventually = (check) => vi.waitFor(check, { timeout: 300_000, interval: 2000 });

const untilStatus = (resource, status) =>
  eventually(async () => expect((await get(resource)).status).toMatchObject(status));
const holding = (type) => ({
  conditions: expect.arrayContaining([expect.objectContaining({ type, status: 'True' })]),
});
const leader = async (lease = 'muster-leader') =>
  (await get(SYSTEM, 'lease', lease)).spec.holderIdentity.split('_')[0];

async function expectNothingForbidden(pod) {
  const metrics = await kubectl(
    'get',
    `--raw=/api/v1/namespaces/muster-system/pods/${pod}:8080/proxy/metrics`,
  );
  expect(metrics).toMatch(/^rest_client_requests_total\{method="POST",code="201"\}/m);
  expect(metrics, await kubectl('logs', SYSTEM, pod)).not.toContain('code="403"');
}

describe.skipIf(whyNot)('the chart, installed with Helm', () => {
  beforeAll(async () => {
    const apiServerFlags = ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'];
    sandbox = await startSandbox({ apiServerFlags, progress: progressOn(process.stderr) });
    await loadImages(sandbox, await buildOperatorImage(sandbox.dir, `muster-operator:${manifest.version}`));
    await aliasImage(sandbox, [`rayproject/ray:${DEFAULT_RAY_VERSION}`]);
    await kubectl('label', 'node', NODE_NAME, 'nvidia.com/gpu.present=true');
    await kubectl('create', 'namespace', 'muster-system');
    await kubectl('label', 'namespace', 'muster-system', 'pod-security.kubernetes.io/enforce=restricted');
    const values = ['--set=controllers.gpupool=true'];
    await helm(
      'install',
      'muster',
      CHART,
      `--kubeconfig=${sandbox.kubeconfig}`,
      SYSTEM,
      '--wait',
      '--timeout=2m',
      ...values,
    ).catch(async (error) => {
      console.error(
        await kubectl('get', 'pods,events', SYSTEM),
        await kubectl('logs', SYSTEM, 'deployment/muster').catch(String),
      );
      throw error;
    });
  });
  afterAll(() => sandbox?.stop());

  test('runs a Ray job and an MPI job to their end, and a ModelServing and a GPUPool', async () => {
    const gpuPool = example('gpu-pool').filter(({ kind }) => kind !== 'Deployment');
    await create([...example('ray-job'), ...example('mpi-job'), ...example('model-serving'), ...gpuPool]);
    await untilStatus('modelserving/chat', { availableReplicas: 2 });
    await untilStatus('gpupool/pool', { phase: 'Running' });
    await untilStatus('tensorfusionworkload/inference', { readyWorkers: 2 });
    const { template } = example('gpu-pool').at(-1).spec;
    const client = {
      apiVersion: 'v1',
      kind: 'Pod',
      ...template,
      metadata: { ...template.metadata, name: 'client' },
    };
    expect(await create([client], '--dry-run=server', '--output=json')).toContain('inject-lib');
    await create([client]);
    await eventually(async () => expect(await kubectl('logs', 'client')).toContain(`on gpu-${NODE_NAME}-0`));

    await untilStatus('mpijob/allreduce', holding('Succeeded'));
    await untilStatus('rayjob/primes', { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' });
    await expectNothingForbidden(await leader());
  });

  test('has its standby take over when the leader is killed, and run a RayService and a RayCronJob', async () => {
    const [cronJob] = example('ray-cron-job');
    cronJob.spec.schedule = '* * * * *';
    cronJob.spec.jobTemplate = {
      ...cronJob.spec.jobTemplate,
      suspend: true,
      shutdownAfterJobFinishes: true,
      deletionStrategy: undefined,
    };
    const [first, { items }] = [await leader(), await get(SYSTEM, 'pods')];
    const [dying, standby] = [true, false].map((leads) =>
      items.find(({ metadata }) => (metadata.name === first) === leads),
    );

    // With the node cordoned and the pod gone, only the standby can win.
    await kubectl('cordon', NODE_NAME);
    const container = dying.status.containerStatuses[0].containerID.replace('containerd://', '');
    await run([...sandbox.onNode, 'ctr', '--namespace=k8s.io', 'tasks', 'kill', '--signal=KILL', container]);
    await kubectl('delete', SYSTEM, 'pod', first, '--wait=false');
    await create([...example('ray-service'), cronJob]);
    await eventually(async () => expect(await leader('ray-operator-leader')).toBe(standby.metadata.name));
    await kubectl('uncordon', NODE_NAME);

    await untilStatus('rayservice/greeter', holding('Ready'));
    await untilStatus('raycronjob/census', { lastScheduleTime: expect.any(String) });
    await expectNothingForbidden(standby.metadata.name);
  });

  test('leaves every workload and its pods when uninstalled, and no webhook', async () => {
    const running = async () =>
      (await get('rayservices,modelservings,mpijobs,gpupools,pods')).items
        .filter(({ metadata }) => !metadata.deletionTimestamp)
        .map(({ metadata }) => metadata.uid);
    const before = await running();
    await helm('uninstall', 'muster', `--kubeconfig=${sandbox.kubeconfig}`, SYSTEM, '--wait');
    await eventually(async () => expect((await get(SYSTEM, 'pods')).items).toEqual([]));
    expect(await running()).toEqual(before);
    expect((await get('mutatingwebhookconfigurations')).items).toEqual([]);
  });
});
