// A job on real pods loses a worker to an eviction, and goes on from its checkpoint.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isTrue } from '../../src/api/conditions.ts';
import { pods } from '../../src/api/core-kinds.ts';
import type { Kind } from '../../src/api/kind.ts';
import { DISRUPTION_RETRIES } from '../../src/common/recovery/settings.ts';
import { pathOf } from '../../src/kube/client.ts';
import { DEFAULT_RAY_VERSION } from '../../src/sandbox/image/ray-version.ts';
import { whyNoRealPods } from '../../src/sandbox/isolation.ts';
import { mpiJobs, type Version } from '../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { HOME, isPeer, KUBERAY, MPI_OPERATOR, type Peer, TRAINING_OPERATOR } from '../contenders.ts';
import { type Live, NAMESPACE as namespace } from '../manifests.ts';
import { type Figures, type Scenario, sidesOf, type Target } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';
import { prepareTrainingOperator } from '../training-operator.ts';
import { mpiTraining, rayTraining, readCheckpoint, type Training } from '../training.ts';

const PATIENCE_SECONDS = 120;
const name = 'train';

interface Job {
  kind: Kind<Live>;
  peer: Peer;
  manifest(training: Training): { metadata: object; spec: object };
}

async function start(stage: Stage, peer: Peer): Promise<void> {
  const isTrainingOperator = peer === TRAINING_OPERATOR && isPeer(stage.setting.contender);
  if (isTrainingOperator) stage.onEnd(await prepareTrainingOperator(stage.client, HOME));
  stage.startOperator({ env: { MY_POD_NAMESPACE: HOME } });
}

async function evictWorker({ client }: Stage): Promise<void> {
  const all = await client.list(pods, { namespace });
  const metadata = {
    namespace,
    name: all.findLast((pod) => pod.metadata.name.includes('worker'))?.metadata.name ?? '',
  };
  const body = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata });
  await client.json({ method: 'POST', path: pathOf(pods, metadata, 'eviction'), body });
}

async function measure(stage: Stage, job: Job, note: (text: string) => void): Promise<Figures> {
  const folder = join(stage.folder, 'checkpoint');
  mkdirSync(folder);
  await start(stage, job.peer);
  let status: Live['status'];
  await stage.follow(job.kind, (live) => (status = live.status));
  const annotations = { [DISRUPTION_RETRIES]: '1' };
  const manifest = job.manifest({ name, folder, annotations, rayVersion: DEFAULT_RAY_VERSION });
  await stage.client.create(job.kind, { ...manifest, metadata: { ...manifest.metadata, name, namespace } });
  await stage.until(
    'the fifth step',
    () => existsSync(join(folder, 'checkpoint')) && readCheckpoint(folder).step >= 5,
  );

  const { run } = readCheckpoint(folder);
  const lostAt = performance.now();
  await evictWorker(stage);
  const hasResumed = () => readCheckpoint(folder).run !== run;
  const end = () => ['Succeeded', 'Failed'].find((type) => isTrue(status?.conditions, type));
  await stage.until(
    'the next step',
    () => hasResumed() || (end() ?? secondsSince(lostAt) > PATIENCE_SECONDS),
  );
  if (hasResumed()) return { time: secondsSince(lostAt), lost: 0 };
  note(end() ? `the job is ${end()}, unfinished` : `no step in ${PATIENCE_SECONDS} s`);
  return { lost: 1 };
}

function scenarioOf(id: string, title: string, job: Job, targets: Target[]): Scenario {
  return {
    name: `recovery-${id}`,
    title: `${title} loses a worker`,
    peers: [job.peer],
    realPods: true,
    obstacle: whyNoRealPods,
    sides: sidesOf('muster', 'defaults'),
    figures: {
      time: { title: 'From the eviction to the next step', unit: 's' },
      lost: { title: 'Never took another step', unit: '' },
    },
    targets,
    measure: (stage, { note }) => measure(stage, job, note),
  };
}

function mpiScenario(version: Version, peer: Peer): Scenario {
  const kind = { ...mpiJobs, version } as Kind<Live>;
  const job = { kind, peer, manifest: (training: Training) => mpiTraining(version, training) };
  return scenarioOf(`mpi-${version}`, `An MPIJob ${version}`, job, [{ figure: 'time', limit: 10 }]);
}

export const recoveries = [
  mpiScenario('v2beta1', MPI_OPERATOR),
  mpiScenario('v1', TRAINING_OPERATOR),
  scenarioOf('ray', 'A RayJob', { kind: rayJobs as Kind<Live>, peer: KUBERAY, manifest: rayTraining }, []),
];
