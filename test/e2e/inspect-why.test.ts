// The causes that only a real kubelet produces.
import { expect, test } from 'vitest';
import { RAY_IMAGE } from '../../src/sandbox/image/contents.ts';
import { testBed, until } from '../support/cluster.ts';
import { modelServing, role } from '../support/model-serving.ts';
import { mpiJob } from '../support/mpi.ts';
import { conditionOf, rayCluster, rayTemplate } from '../support/ray-cluster.ts';
import { rayJob } from '../support/ray-job.ts';
import { why } from '../support/why.ts';

const TOKEN = 'not-for-tickets';
const FETCH = `import os
print("fetching the corpus with token", os.environ["TOKEN"])
open("/data/corpus.parquet")`;

const head = (container, spec = {}) => ({ template: rayTemplate({ image: RAY_IMAGE, ...container }, spec) });
const cluster = (name, ...template) =>
  rayCluster({ metadata: { name }, head: head(...template), groups: [] });
const fromSecret = (name) => [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name, key: 'token' } } }];

function serving(name, container, podSpec = {}) {
  const roles = [role('decode', { image: RAY_IMAGE, workers: 0, container, podSpec })];
  return modelServing({ name, schedulerName: 'default-scheduler', recoveryPolicy: 'None', roles });
}

const fetcher = {
  name: 'fetch-data',
  image: RAY_IMAGE,
  command: ['python', '-u', '-c', FETCH],
  env: fromSecret('store'),
};
const hog = { command: ['python', '-c', 'b"x" * 2**29'], resources: { limits: { memory: '48Mi' } } };

// No pod here gets as far as starting Ray, so all fit at once.
const CASES = [
  {
    manifest: rayJob({ rayClusterSpec: { headGroupSpec: head({}, { initContainers: [fetcher] }) } }),
    reason: 'CrashLoop',
    text: /fetch-data of pod \S+ keeps exiting with code 1[^]*RayCluster\/[^]*Pod\/[^]*with token \[secret\][^]*FileNotFoundError/,
  },
  {
    manifest: cluster('no-image', { image: 'muster.local/absent:1', imagePullPolicy: 'Never' }),
    reason: 'ImagePullFailed',
    text: /cannot pull image muster.local\/absent:1[^]*Event \w+.*not present/,
  },
  {
    manifest: serving('hog', hog),
    reason: 'OOMKilled',
    text: /exit code 137 \(OOMKilled\); its memory limit is 48Mi/,
  },
  {
    manifest: serving('no-program', { command: ['vlm'] }),
    reason: 'StartError',
    text: /cannot start: exec: "vlm"/,
  },
  {
    manifest: cluster('no-secret', { env: fromSecret('absent') }),
    reason: 'MissingSecret',
    text: /needs Secret absent/,
  },
  {
    manifest: mpiJob('v2beta1', {
      launcherCreationPolicy: 'WaitForWorkersReady',
      launcher: { container: { image: RAY_IMAGE } },
      worker: {
        replicas: 1,
        container: { image: RAY_IMAGE, volumeMounts: [{ name: 'code', mountPath: '/code' }] },
        spec: { volumes: [{ name: 'code', configMap: { name: 'absent' } }] },
      },
    }),
    reason: 'MissingConfigMap',
    text: /needs ConfigMap absent[^]*Next: Create ConfigMap absent/,
  },
];

const FAILING = mpiJob('v2beta1', {
  name: 'failing',
  runPolicy: { backoffLimit: 0 },
  launcher: {
    restartPolicy: 'Never',
    container: { image: RAY_IMAGE, command: ['bash', '-c', 'echo rank 0 gave up; exit 3'] },
  },
  worker: { replicas: 1, container: { image: RAY_IMAGE } },
});

test('why explains pods that crash, run out of memory or lack something, and the status says the same', async () => {
  const bed = await testBed();
  await bed.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'store' },
    stringData: { token: TOKEN },
  });
  for (const { manifest } of CASES) await bed.create(manifest);
  await bed.create(FAILING);

  for (const { manifest, reason, text } of CASES) {
    const target = `${manifest.kind}/${manifest.metadata.name}`;
    await until(async () => {
      const diagnosis = await why(bed, target);
      expect(diagnosis).toMatchObject({ reason, text: expect.stringMatching(text) });
      const live = JSON.parse(await bed.kubectl('get', target, '-o', 'json'));
      expect(conditionOf(live, 'Stalled')?.message).toContain(diagnosis.message);
      return true;
    });
  }
  expect((await why(bed, 'rayjob/train')).text).not.toContain(TOKEN);

  await until(async () => {
    const { text } = await why(bed, 'mpijob/failing');
    expect(text).toMatch(/^MPIJob\/failing failed: [^]*Job\/[^]*Pod\/[^]*exit code 3[^]*│ rank 0 gave up/);
    return true;
  });
});

test("why quotes the error of a head that crashes after Ray's banner, and its log command shows it", async () => {
  const bed = await testBed();
  // Kubernetes turns $$$$ into $$, the shell that goes on to run `ray start`.
  const kill = `import ray, psutil; [p.kill() for p in psutil.Process($$$$).children(True) if p.name() == 'raylet']`;
  const command = [
    `(until [ -e /tmp/ray/ray_current_cluster ]; do sleep 1; done; python -c "${kill}") & true`,
  ];
  await bed.create(cluster('crash', { command }, { restartPolicy: 'Always' }));
  await until(async () => {
    const { reason, text, next } = await why(bed, 'crash');
    expect(reason).toBe('CrashLoop');
    expect(text).toMatch(/exited unexpectedly[^]*raylet/);
    expect(text).not.toMatch(/block forever|ray stop/);
    const words = next.split('kubectl ')[1].split(' ');
    expect(words).toContain('--previous');
    expect(await bed.kubectl(...words)).toMatch(/block forever[^]*exited unexpectedly/);
    return true;
  }, 120_000);
});
