// On real pods: the seconds in which a workload holds its nodes and does no work, at its start and at its end.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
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
import { secondsSince, type Stage } from '../stage.ts';
import { mpiTraining, rayClusterFor, type Training } from '../training.ts';

const name = 'work';
const ASK_EVERY = 100;

const JOB = `
import time, ray
ray.get(ray.remote(num_cpus=1)(lambda: open("/work/task", "w").close()).remote())
time.sleep(3)
print(time.time(), file=open("/work/end", "w"), flush=True)`;

const APPLICATION = `
import os
from ray import serve
app = serve.deployment(name="answer")(lambda request: os.environ["RELEASE"]).bind()`;

/** Returns once the operator leads, so that its own start is not counted. */
async function prepare(stage: Stage, peer: Peer): Promise<Training> {
  const folder = join(stage.folder, name);
  mkdirSync(folder);
  stage.startOperator({ flags: peer === KUBERAY ? ['--use-kubernetes-proxy'] : [] });
  const lease = { namespace: HOME, name: peer === KUBERAY ? 'ray-operator-leader' : 'mpi-operator' };
  await stage.until('the operator to lead', () => stage.client.get(leases, lease), ASK_EVERY);
  await stage.untilQuiet();
  return { name, folder, rayVersion: DEFAULT_RAY_VERSION };
}

async function timeUntil(stage: Stage, act: () => Promise<unknown>, isSo: () => unknown): Promise<number> {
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
  const spec = {
    entrypoint: 'python /work/job.py',
    shutdownAfterJobFinishes: true,
    rayClusterSpec: rayClusterFor(training),
  };
  const has = (file: string) => () => existsSync(join(training.folder, file));
  const start = await timeUntil(stage, create(stage, rayJobs, spec), has('task'));
  await stage.until("the job's end", has('end'));
  await stage.until(
    'the worker to go',
    async () => (await stage.client.list(pods, { labelSelector: 'ray.io/node-type=worker' })).length === 0,
    ASK_EVERY,
  );
  const end = Number(readFileSync(join(training.folder, 'end'), 'utf8'));
  return { start, release: Date.now() / SECOND - end };
}

async function measureRayService(stage: Stage): Promise<Figures> {
  const training = await prepare(stage, KUBERAY);
  writeFileSync(join(training.folder, 'answer.py'), APPLICATION);
  const specOf = (release: string) => ({
    serveConfigV2: 'applications: [{ name: answer, import_path: "answer:app" }]',
    rayClusterConfig: rayClusterFor({ ...training, env: { PYTHONPATH: '/work', RELEASE: release } }),
  });
  const path = `/api/v1/namespaces/${namespace}/services/${name}-serve-svc:8000/proxy/`;
  const untilAnswer = (release: string, act: () => Promise<unknown>) =>
    timeUntil(stage, act, async () => (await stage.client.text({ path }).catch(String)) === release);
  const start = await untilAnswer('one', create(stage, rayServices, specOf('one')));
  const edit = () => stage.client.patch(rayServices, { name, namespace }, { spec: specOf('two') });
  return { start, upgrade: await untilAnswer('two', edit) };
}

async function measureMpiJob(stage: Stage): Promise<Figures> {
  const training = await prepare(stage, MPI_OPERATOR);
  const act = create(stage, { ...mpiJobs, version: 'v2beta1' }, mpiTraining('v2beta1', training).spec);
  return { start: await timeUntil(stage, act, () => existsSync(join(training.folder, 'checkpoint'))) };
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
    sides: sidesOf('muster', 'tuned'),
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
