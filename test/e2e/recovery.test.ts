import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { mpiTraining, rayTraining, readCheckpoint } from '../../bench/training.ts';
import { configMaps, pods } from '../../src/api/core-kinds.ts';
import { kindOf } from '../../src/api/kind.ts';
import { attemptsOf } from '../../src/common/recovery/history.ts';
import { AVOIDED_NODES } from '../../src/common/recovery/nodes.ts';
import { pathOf } from '../../src/kube/client.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { disruptionTarget } from '../support/failing-pods.ts';
import { mpiJob, VERSIONS } from '../support/mpi.ts';
import { RAY_IMAGE, RAY_VERSION } from '../support/ray-image.ts';

const BUNDLE = 'dist/muster.js';
const priorityClasses = kindOf('scheduling.k8s.io/v1', 'PriorityClass', {
  clusterScoped: true,
  plural: 'priorityclasses',
});
const annotations = { 'muster.dev/disruption-retries': '3', 'muster.dev/hang-timeout': '45s' };

/** A bed whose operator is the bundle, in a process that can be killed. */
async function bedWithProcess() {
  const bed = await testBed({ operator: false });
  const flags = [`--kubeconfig=${inject('operatorKubeconfig')}`, `--watch-namespace=${bed.namespace}`];
  const quiet = ['--enable-leader-election=false', '--metrics-addr=0', '--health-probe-bind-address=0'];
  let operator;
  const start = () => {
    operator = spawn(process.execPath, [BUNDLE, 'run', ...flags, ...quiet]);
    for (const stream of [operator.stdout, operator.stderr])
      stream.on('data', (text) => bed.log.push(...String(text).trim().split('\n')));
  };
  const kill = () => operator.kill('SIGKILL') && once(operator, 'exit');
  start();
  onTestFinished(kill);
  await bed.client.apply(priorityClasses, { metadata: { name: 'urgent' }, value: 1000 });
  const muster = async (...args) => {
    const where = [`--kubeconfig=${inject('kubeconfig')}`, '-n', bed.namespace];
    return (await promisify(execFile)(process.execPath, [BUNDLE, ...args, ...where])).stdout;
  };
  return { ...bed, start, kill, muster };
}

function evict(bed, { metadata: { name, namespace } }) {
  const body = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } });
  return bed.client.json({ method: 'POST', path: pathOf(pods, { name, namespace }, 'eviction'), body });
}

/** The real scheduler makes room for a pod that will not share the node with the victim. */
async function preempt(bed, { metadata: { name } }) {
  await bed.patch(pods, name, { metadata: { labels: { victim: name } } });
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { victim: name } } };
  const spec = {
    priorityClassName: 'urgent',
    restartPolicy: 'Never',
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
    containers: [{ name: 'urgent', image: RAY_IMAGE, command: ['true'] }],
  };
  await bed.create({ apiVersion: 'v1', kind: 'Pod', metadata: { generateName: 'urgent-' }, spec });
}

/** There is one real node, so this stands in for its loss: it does to the pod what Kubernetes does once a node is gone. */
async function loseNodeOf(bed, { metadata: { name } }) {
  const conditions = [disruptionTarget('DeletionByPodGC')];
  await bed.patch(pods, name, { status: { conditions } }, { subresource: 'status', type: 'strategic' });
  await bed.delete(pods, name, { gracePeriodSeconds: 0 });
}

/** Takes one job through every fault. `killCommand` ends a worker from within. */
async function expectToSurvive(
  bed,
  { kind, manifestFor, name, isFirstVictim, isWorker, killCommand, crash },
) {
  const folder = join(inject('sandboxDir'), 'checkpoints', bed.namespace, name);
  mkdirSync(folder, { recursive: true });
  const checkpoint = () => readCheckpoint(folder);
  const attempts = async () => attemptsOf(await bed.get(kind, name));
  const untilStepOf = async (attempt) => {
    await until(
      async () => (await attempts()).length >= attempt || checkpoint().attempts[0] === String(attempt),
    );
    expect((await attempts()).slice(attempt - 1), `how attempt ${attempt} ended too early`).toEqual([]);
    expect(checkpoint().attempts, 'the number that each process has').toEqual([`${attempt}`, `${attempt}`]);
  };
  const podThat = async (is) =>
    (await bed.list(pods)).findLast((pod) => pod.metadata.name.startsWith(`${name}-`) && is(pod));

  await bed.create(manifestFor({ name, folder, annotations, rayVersion: RAY_VERSION }));
  await untilStepOf(1);
  const first = await podThat(isFirstVictim);
  await evict(bed, first);
  await until(async () => (await attempts()).length === 1);
  await crash();
  await untilStepOf(2);
  await preempt(bed, await podThat(isWorker));
  await untilStepOf(3);
  // The container may end before kubectl has its answer.
  await bed
    .kubectl('exec', (await podThat(isWorker)).metadata.name, '--', 'sh', '-c', killCommand)
    .catch(String);
  await untilStepOf(4);
  await loseNodeOf(bed, await podThat(isWorker));
  await untilStepOf(5);
  writeFileSync(join(folder, 'hang-5'), '');
  await untilStepOf(6);
  writeFileSync(join(folder, 'finish'), '');

  const ended = await until(async () => (await attempts()).length === 6 && attempts());
  expect(ended.map(({ outcome, verdict }) => [outcome, verdict?.reason])).toEqual([
    ['disrupted', 'Evicted'],
    ['disrupted', 'Preempted'],
    ['failed', expect.stringMatching(/Killed|Exited/)],
    ['disrupted', 'NodeLost'],
    ['failed', 'Hung'],
    ['succeeded', undefined],
  ]);
  expect(ended[0].verdict).toMatchObject({ pod: first.metadata.name, node: first.spec.nodeName });
  expect(ended[2].verdict.pod).toContain('worker');
  const steps = checkpoint().step;
  expect(ended[5].logs[0].text).toContain(`result ${steps} ${steps * (steps + 1)}`);
  expect((await bed.get(configMaps, AVOIDED_NODES)).data).toHaveProperty([first.spec.nodeName]);
  const history = await bed.muster('history', `${kind.kind}/${name}`, '--attempt', '5');
  expect(history).toMatch(
    /after 3 disruptions and 2 failures[^]*Attempt 5: the job wrote no output[^]*│ step \d+/,
  );
}

test.runIf(inject('realPods'))(
  'real mpirun reaches its result through every fault, in both versions',
  async () => {
    const bed = await bedWithProcess();
    const isWorker = ({ metadata }) => metadata.name.endsWith('-worker-1');
    const bothRecovering = new EventTarget();
    let recovering = 0;
    const restarted = once(bothRecovering, 'now').then(bed.kill).then(bed.start);
    const crash = () => {
      if (++recovering === VERSIONS.length) bothRecovering.dispatchEvent(new Event('now'));
      return restarted;
    };
    await Promise.all(
      VERSIONS.map((name) => {
        const manifestFor = (training) => mpiTraining(name, training);
        const job = { kind: mpiJobs, name, manifestFor, isWorker, isFirstVictim: isWorker };
        return expectToSurvive(bed, { ...job, killCommand: 'kill 1', crash });
      }),
    );
  },
);

test.runIf(inject('realPods'))('real Ray reaches its result through every fault', async () => {
  const bed = await bedWithProcess();
  const is = (type) => (pod) => pod.metadata.labels['ray.io/node-type'] === type;
  await expectToSurvive(bed, {
    kind: rayJobs,
    name: 'ray',
    manifestFor: rayTraining,
    isFirstVictim: is('head'),
    isWorker: is('worker'),
    killCommand: 'kill -9 -1',
    crash: () => bed.kill().then(bed.start),
  });
});

test.runIf(inject('realPods'))(
  "why quotes a failed job's log once its pods are gone, without a worker's Secret",
  async () => {
    const bed = await bedWithProcess();
    await bed.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'hub' },
      stringData: { TOKEN: 'hunter2' },
    });
    const launcher = {
      container: { image: RAY_IMAGE, command: ['mpirun', 'sh', '-c', 'echo bad token $TOKEN; exit 3'] },
    };
    const container = { image: RAY_IMAGE, envFrom: [{ secretRef: { name: 'hub' } }] };
    const worker = { replicas: 1, container, spec: { terminationGracePeriodSeconds: 1 } };
    await bed.create(mpiJob('v1', { launcher, worker, runPolicy: { cleanPodPolicy: 'All' } }));
    await until(
      async () => (await bed.get(mpiJobs, 'pi')).status.completionTime && (await bed.list(pods)).length === 0,
    );

    expect(JSON.stringify(await bed.get(mpiJobs, 'pi'))).not.toContain('hunter2');
    expect(await bed.muster('why', 'mpijob/pi', '--tail', '40')).toMatch(
      /The application caused it[^]*│ bad token \[secret\]/,
    );
  },
);
