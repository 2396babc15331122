// One large cluster behind a distant API server, and a small one that arrives while it is being created.
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../src/api/core-kinds.ts';
import { SECOND } from '../../src/lib/time.ts';
import { KUBERAY } from '../contenders.ts';
import { manifestOf, rayCluster } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';

const SMALL_ARRIVES_AFTER = 3 * SECOND;

async function secondsUntilPodsExist(stage: Stage): Promise<number> {
  const shape = rayCluster(2);
  const seen = new Set<string>();
  const labelSelector = `${shape.podLabel}=small`;
  await stage.follow(pods, ({ metadata }) => seen.add(metadata.uid), { labelSelector });
  await sleep(SMALL_ARRIVES_AFTER);
  const start = performance.now();
  await stage.client.create(shape.kind, manifestOf(shape, 'small'));
  await stage.until("the small cluster's pods", () => seen.size === shape.pods);
  return secondsSince(start);
}

export const distantServer: Scenario = {
  name: 'distant',
  title: '2,000 workers, API server 20 ms away',
  peers: [KUBERAY],
  roundTrip: 20,
  sides: sidesOf('muster', 'tuned', 'defaults'),
  figures: {
    time: { title: 'Time', unit: 's' },
    neighbour: { title: "Until a small cluster's pods exist", unit: 's' },
  },
  targets: [
    { figure: 'time', against: 'tuned', limit: 0.4 },
    { figure: 'neighbour', limit: 1 },
  ],
  async measure(stage, { small }) {
    stage.startOperator();
    await stage.launch(rayCluster(1), ['first']);
    const [time, neighbour] = await Promise.all([
      stage.launch(rayCluster(small ? 20 : 2000), ['large']),
      secondsUntilPodsExist(stage),
    ]);
    return { time, neighbour };
  },
};
