// On real pods: the seconds in which a workload holds its nodes and does no work, at its start and at its end.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { leases, pods } from '../../src/api/core-kinds.ts';
import type { Kind } from '../../src/api/kind.ts';
import { SECOND } from '../../src/lib/time.ts';
import { DEFAULT_RAY_VERSION } from '../../src/sandbox/image/ray-version.ts';
import { whyNoRealPods } from '../../src/sandbox/isolation.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { rayServices } from '../../src/workloads/ray/service/api.ts';
import { HOME, KUBERAY, MPI_OPERATOR, type Peer } from '../contenders.ts';
import { type Live, NAMESPACE as namespace } from '../manifests.ts';
import { type Figures, type Scenario, sidesOf } from '../scenario.ts';
import { mpiScripts, rayScripts, standBy } from '../scripted.ts';
import { secondsSince, type Stage } from '../stage.ts';
import { mpiTraining, rayClusterFor, type Training } from '../training.ts';

const name = 'work';
const ASK_EVERY = 100;

const JOB = `
import time, ray
ray.get(ray.remote(num_cpus=1)(lambda: open("/work/task", "w").close()).remote())
time.sleep(3)
open("/work/end", "w").close()`;

const APPLICATION = `
import os
from ray import serve
app = serve.deployment(name="answer")(lambda request: os.environ["RELEASE"]).bind()`;

const SERVE_CONFIG = 'applications: [{ name: answer, import_path: "answer:app" }]';

const isFloor = ({ setting }: Stage) => setting.contender === 'floor';
const has =
  ({ folder }: Training, file: string) =>
  () =>
    existsSync(join(folder, file));

/** Returns once the operator leads, so that its own start is not counted. */
async function prepare(stage: Stage, peer: Peer): Promise<Training> {
  const folder = join(stage.folder, name);
  mkdirSync(folder);
  stage.startOperator();
  const lease = { namespace: HOME, name: peer === KUBERAY ? 'ray-operator-leader' : 'mpi-operator' };
  await stage.until(
    'the operator to lead',
    () => isFloor(stage) || stage.client.get(leases, lease),
    ASK_EVERY,
  );
  await stage.untilQuiet();
  return { name, folder, rayVersion: DEFAULT_RAY_VERSION };
}

async function timeUntil(stage: Stage, act: () => unknown, isSo: () => unknown): Promise<number> {
  const start = performance.now();
  await act();
  await stage.until('the work to begin', isSo, ASK_EVERY);
  return secondsSince(start);
}

const create = (stage: Stage, kind: Kind, spec: object) => () =>
  stage.client.create(kind as Kind<Live>, { metadata: { name, namespace }, spec });

async function measureRayJob(stage: Stage): Promise<Figures> {
  const training = await prepare(stage, KUBERAY);
  writeFileSync(join(training.folder, 'job.py'), JOB);
  const entrypoint = 'python /work/job.py';
  const rayClusterSpec = rayClusterFor(training);
  // The submitter needs the cluster's setting for auth too.
  const submitterPodTemplate = {
    spec: { ...rayClusterSpec.headGroupSpec.template.spec, restartPolicy: 'Never' },
  };
  const spec = { entrypoint, shutdownAfterJobFinishes: true, rayClusterSpec, submitterPodTemplate };
  const act = isFloor(stage)
    ? await standBy(stage, training, rayScripts(training, 'head', entrypoint))
    : create(stage, rayJobs, spec);
  const start = await timeUntil(stage, act, has(training, 'task'));
  await stage.until("the job's end", has(training, 'end'));
  const hasNoWorker = async () =>
    (await stage.client.list(pods, { labelSelector: 'ray.io/node-type=worker' })).length === 0;
  await stage.until('the worker to go', isFloor(stage) ? has(training, 'released') : hasNoWorker, ASK_EVERY);
  const end = statSync(join(training.folder, 'end')).mtimeMs;
  return { start, release: (Date.now() - end) / SECOND };
}

async function measureRayService(stage: Stage): Promise<Figures> {
  const training = await prepare(stage, KUBERAY);
  writeFileSync(join(training.folder, 'answer.py'), APPLICATION);
  writeFileSync(join(training.folder, 'serve.yaml'), SERVE_CONFIG);

  async function untilAnswer(release: string, send: (spec: object) => () => unknown): Promise<number> {
    const released = { ...training, env: { PYTHONPATH: '/work', RELEASE: release } };
    const act = isFloor(stage)
      ? await standBy(stage, released, rayScripts(released, release, 'serve deploy /work/serve.yaml'))
      : send({ serveConfigV2: SERVE_CONFIG, rayClusterConfig: rayClusterFor(released) });
    const server = isFloor(stage) ? `pods/${release}` : `services/${name}-serve-svc`;
    const path = `/api/v1/namespaces/${namespace}/${server}:8000/proxy/`;
    return timeUntil(stage, act, async () => (await stage.client.text({ path }).catch(String)) === release);
  }
  const start = await untilAnswer('one', (spec) => create(stage, rayServices, spec));
  const edit = (spec: object) => () => stage.client.patch(rayServices, { name, namespace }, { spec });
  return { start, upgrade: await untilAnswer('two', edit) };
}

async function measureMpiJob(stage: Stage): Promise<Figures> {
  const training = await prepare(stage, MPI_OPERATOR);
  const act = isFloor(stage)
    ? await standBy(stage, training, mpiScripts(training))
    : create(stage, { ...mpiJobs, version: 'v2beta1' }, mpiTraining('v2beta1', training).spec);
  return { start: await timeUntil(stage, act, has(training, 'checkpoint')) };
}

/** `figures` has each one's title, and its target as a share of the tuned peer's. */
function scenarioOf(
  about: Pick<Scenario, 'name' | 'title' | 'peers' | 'measure'>,
  figures: Record<string, [title: string, limit: number]>,
): Scenario {
  const all = Object.entries(figures);
  return {
    ...about,
    realPods: true,
    obstacle: whyNoRealPods,
    sides: sidesOf('floor', 'muster', 'tuned', 'defaults'),
    figures: Object.fromEntries(all.map(([figure, [title]]) => [figure, { title, unit: 's' }])),
    targets: all.map(([figure, [, limit]]) => ({ figure, against: 'tuned', limit })),
  };
}

export const starts = [
  scenarioOf(
    { name: 'start-ray-job', title: 'A RayJob', peers: [KUBERAY], measure: measureRayJob },
    { start: ['Creation to first task', 0.6], release: ["End to its worker's release", 0.5] },
  ),
  scenarioOf(
    { name: 'start-ray-service', title: 'A RayService', peers: [KUBERAY], measure: measureRayService },
    { start: ['Creation to first answer', 0.7], upgrade: ['Edit to switch', 0.7] },
  ),
  scenarioOf(
    { name: 'start-mpi-job', title: 'An MPIJob', peers: [MPI_OPERATOR], measure: measureMpiJob },
    { start: ['Creation to first allreduce', 0.8] },
  ),
];
