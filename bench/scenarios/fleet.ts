// Many workloads created at once, until all say that they are ready.
import { pods } from '../../src/api/core-kinds.ts';
import { SECOND } from '../../src/lib/time.ts';
import { freeAddress } from '../../src/sandbox/operator.ts';
import { tally } from '../audit.ts';
import { KTHENA, KUBERAY, MPI_OPERATOR } from '../contenders.ts';
import { runFloor } from '../floor.ts';
import { modelServing, mpiJob, numbered, rayCluster, type Shape } from '../manifests.ts';
import { metricAt } from '../metrics.ts';
import { type Figures, type Run, type Scenario, sidesOf } from '../scenario.ts';
import type { Stage } from '../stage.ts';

const FIGURES = {
  time: { title: 'Time', unit: 's' },
  writes: { title: 'Writes', unit: '' },
  cpu: { title: 'CPU', unit: 's' },
  peak: { title: 'Peak memory', unit: 'MiB' },
} as const;

async function measureFleet(stage: Stage, { note }: Run, shape: Shape, count: number): Promise<Figures> {
  const names = numbered('fleet', count);
  const isFloor = stage.setting.contender === 'floor';
  if (isFloor) await runFloor(stage, shape, ['first', ...names]);
  const metrics = stage.setting.contender === 'muster' && (await freeAddress());
  const operator = stage.startOperator({ flags: metrics ? [`--metrics-addr=${metrics}`] : [] });
  // The clock starts once the operator is at work, and the server has built its handlers for the kind.
  await stage.launch(shape, ['first']);
  await stage.untilQuiet();

  const [writesSince, cpuBefore, before] = [stage.audit.mark(), operator.cpu(), operator.memory('now')];
  const time = await stage.launch(shape, names);
  // Writes and processor time that come after the last workload is ready count too.
  await stage.untilQuiet();
  const [cpu, peak] = [operator.cpu() - cpuBefore, operator.memory('peak')];
  if (metrics) note(`${await metricAt(metrics, 'controller_runtime_reconcile_total')} passes`);
  // Stopping sends what an operator has held back.
  await operator.stop();
  const writes = writesSince();
  note(tally(writes));
  await expectPods(stage, (count + 1) * shape.pods);

  const figures = { time, writes: writes.length };
  if (isFloor) return figures;
  const podCount = count * shape.pods;
  const perPod = { cpuPerPod: (cpu * SECOND) / podCount, memoryPerPod: ((peak - before) * 1024) / podCount };
  return { ...figures, cpu, peak, ...perPod };
}

/** A side that said "ready" without doing the work must not get a figure. */
async function expectPods({ client }: Stage, wanted: number): Promise<void> {
  const { metadata, items } = await client.json<{
    metadata: { remainingItemCount?: number };
    items: unknown[];
  }>({
    path: `/api/v1/${pods.plural}`,
    query: { limit: 1 },
  });
  const found = items.length + (metadata.remainingItemCount ?? 0);
  if (found !== wanted) throw new Error(`there are ${found} pods, not ${wanted}`);
}

const common = { sides: sidesOf('floor', 'muster', 'tuned', 'defaults'), figures: FIGURES };

const BESIDE_A_SMALL_PEER = [
  { figure: 'time', against: 'tuned', limit: 0.95 },
  { figure: 'cpu', against: 'tuned', limit: 1.5 },
];

export const rayClusterFleet: Scenario = {
  ...common,
  name: 'rayclusters',
  title: '200 RayClusters of 10 pods',
  peers: [KUBERAY],
  targets: [
    { figure: 'time', against: 'floor', limit: 1.15 },
    { figure: 'time', against: 'tuned', limit: 0.85 },
    { figure: 'writes', against: 'tuned', limit: 0.95 },
    { figure: 'cpu', against: 'tuned', limit: 0.7 },
    { figure: 'peak', against: 'tuned', limit: 1 },
  ],
  measure: (stage, run) => measureFleet(stage, run, rayCluster(9), run.small ? 3 : 200),
};

export const mpiJobFleet: Scenario = {
  ...common,
  name: 'mpijobs',
  title: '100 MPIJobs of 8 workers',
  peers: [MPI_OPERATOR],
  targets: BESIDE_A_SMALL_PEER,
  measure: (stage, run) => measureFleet(stage, run, mpiJob(8), run.small ? 3 : 100),
};

export const modelServingFleet: Scenario = {
  ...common,
  name: 'modelservings',
  title: '25 ModelServings of 40 pods',
  peers: [KTHENA],
  targets: BESIDE_A_SMALL_PEER,
  measure: (stage, run) => measureFleet(stage, run, modelServing(4), run.small ? 1 : 25),
};

export const tenfoldFleet: Scenario = {
  name: 'tenfold',
  title: '2,000 RayClusters of 10 pods',
  peers: [KUBERAY],
  sides: [...sidesOf('muster'), { name: 'a tenth', contender: 'muster' }],
  figures: {
    time: FIGURES.time,
    peak: FIGURES.peak,
    cpuPerPod: { title: 'CPU a pod', unit: 'ms' },
    memoryPerPod: { title: 'Memory a pod', unit: 'KiB' },
  },
  targets: [{ figure: 'cpuPerPod', against: 'a tenth', limit: 1.3 }],
  measure(stage, run) {
    const tenth = run.small ? 1 : 200;
    return measureFleet(stage, run, rayCluster(9), run.side === 'a tenth' ? tenth : 10 * tenth);
  },
};
