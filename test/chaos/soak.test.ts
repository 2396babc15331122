import { once } from 'node:events';
import { expect, inject, test } from 'vitest';
import { nodes } from '../../src/api/core-kinds.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { until } from '../support/cluster.ts';
import { launch } from '../support/sandbox-commands.ts';
import { isChosen, isWhole, SCENARIOS } from './campaign.ts';
import { mirrorCluster } from './mirror.ts';
import { asArguments } from './outages.ts';
import { gpuPoolScenario } from './scenarios/gpu-pool.ts';
import { World } from './world.ts';

const ROUNDS_A_HALF = 8;
/** Of each scenario that can run beside itself, in a round. */
const COPIES = 3;
const SHARING = SCENARIOS.filter(({ serial }) => !serial);
/** V8 goes on adding its own bookkeeping, ever more slowly, so it cannot be 0. */
const MAX_GROWTH_PER_WORKLOAD_KIB = 4;
/** Longer than a connection may be idle, or a lookup kept. */
const PATIENCE = 90_000;

/** Create, the scenario's next stage, which scales or ends it, and delete. */
async function liveBriefly(world, { stages }) {
  for (const { act, done } of [stages[0], stages[1], stages.at(-1)]) {
    await act(world);
    await until(() => done(world), PATIENCE);
  }
}

async function startMeasuredOperator(flags) {
  const [node, ...command] = musterCommand('run', ...asArguments(flags));
  const probe = ['--expose-gc', `--import=${new URL('vitals.js', import.meta.url)}`];
  const { child, output } = launch([node, ...probe, ...command], {
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  await until(() => output.stdout.includes('"started"'));
  return async () => {
    child.send('measure');
    return (await once(child, 'message'))[0];
  };
}

test.runIf(isWhole && isChosen('soak'))(
  'memory, sockets and timers stay flat as workloads come and go',
  async () => {
    const mirror = await mirrorCluster();
    const pool = new World(mirror, gpuPoolScenario);
    await pool.open();
    const measure = await startMeasuredOperator({
      ...gpuPoolScenario.flags,
      ...(await gpuPoolScenario.prepare(pool)),
      controllers: '*,gpupool',
      kubeconfig: inject('operatorKubeconfig'),
      enableLeaderElection: false,
      metricsAddr: 0,
      healthProbeBindAddress: 0,
    });

    async function inNewNamespace(scenario) {
      const world = new World(mirror, scenario);
      await world.open();
      await liveBriefly(world, scenario);
      world.close();
    }
    async function inPool() {
      await liveBriefly(pool, gpuPoolScenario);
      await mirror.client.delete(nodes, { name: `${pool.namespace}-2` });
    }

    const atStart = await measure();
    /** Until then, the heap also holds unwritten Events and lookups that have yet to expire. */
    const measureAtRest = () =>
      until(async () => {
        const now = await measure();
        expect(now.sockets, 'sockets').toBeLessThanOrEqual(atStart.sockets);
        expect(now.timers, 'timers').toBeLessThanOrEqual(atStart.timers);
        return now;
      }, PATIENCE);
    const vitals = { start: atStart };
    async function churn(half) {
      for (let round = 1; round <= ROUNDS_A_HALF; round++) {
        const scenarios = Array.from({ length: COPIES }, () => SHARING).flat();
        await Promise.all([inPool(), ...scenarios.map(inNewNamespace)]);
        vitals[`${half}, round ${round}`] = await measure();
      }
      return (vitals[`${half}, at rest`] = await measureAtRest());
    }

    const warm = await churn('warm-up');
    const atEnd = await churn('measured');
    await gpuPoolScenario.cleanUp(pool);

    const workloads = ROUNDS_A_HALF * (SHARING.length * COPIES + 1);
    console.log(`${workloads} workloads in each half`);
    console.table(vitals);
    expect((atEnd.heapKiB - warm.heapKiB) / workloads, 'KiB kept per workload').toBeLessThan(
      MAX_GROWTH_PER_WORKLOAD_KIB,
    );
  },
);
