// A storm of work under the CPU limit that KubeRay's chart sets. Losing the Lease would end the operator, and the run.
import { setTimeout as sleep } from 'node:timers/promises';
import { leases } from '../../src/api/core-kinds.ts';
import { SECOND } from '../../src/lib/time.ts';
import { freeAddress } from '../../src/sandbox/operator.ts';
import { HOME, KUBERAY } from '../contenders.ts';
import { cpuLimit, whyNoCpuLimit } from '../cpu-limit.ts';
import { numbered, rayCluster } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince } from '../stage.ts';

/** The chart's timeout for a probe, and the time after which a leader that has not renewed stops. */
const [PROBE_TIMEOUT, RENEW_DEADLINE] = [5, 10];

async function isOk(url: string): Promise<boolean> {
  const response = await fetch(url).catch(() => undefined);
  await response?.text();
  return response?.ok ?? false;
}

export const throttled: Scenario = {
  name: 'throttled',
  title: '200 RayClusters under a CPU limit of 100m',
  peers: [KUBERAY],
  sides: sidesOf('muster'),
  figures: {
    startUp: { title: 'Until ready', unit: 's' },
    time: { title: 'Time', unit: 's' },
    probe: { title: 'Slowest probe', unit: 's' },
    renewal: { title: 'Longest gap between renewals', unit: 's' },
  },
  targets: [
    { figure: 'probe', limit: PROBE_TIMEOUT },
    { figure: 'renewal', limit: RENEW_DEADLINE },
  ],
  obstacle: whyNoCpuLimit,
  async measure(stage, { small }) {
    const [limit, address, start] = [cpuLimit(100), await freeAddress(), performance.now()];
    stage.onEnd(limit.remove);
    stage.startOperator({ prefix: limit.prefix, flags: [`--health-probe-bind-address=${address}`] });
    await stage.until('the operator to be ready', () => isOk(`http://${address}/readyz`));
    const figures = { startUp: secondsSince(start), time: 0, probe: 0, renewal: 0 };

    let renewedAt = performance.now();
    const renewed = () => {
      figures.renewal = Math.max(figures.renewal, secondsSince(renewedAt));
      renewedAt = performance.now();
    };
    await stage.follow(leases, renewed, { namespace: HOME, fieldSelector: 'metadata.name=muster-leader' });
    async function probe(): Promise<void> {
      while (figures.time === 0) {
        const asked = performance.now();
        if (!(await isOk(`http://${address}/healthz`))) throw new Error('a probe failed');
        figures.probe = Math.max(figures.probe, secondsSince(asked));
        await sleep(SECOND / 2);
      }
    }
    const storm = stage.launch(rayCluster(9), numbered('fleet', small ? 3 : 200));
    await Promise.all([storm.then((time) => (figures.time = time)), probe()]);
    renewed();
    return figures;
  },
};
