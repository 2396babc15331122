// What it costs to have Ray, MPI and ModelServing on offer in a cluster that uses none of them.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../src/lib/time.ts';
import { KTHENA, KUBERAY, MPI_OPERATOR } from '../contenders.ts';
import { rayCluster } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';

const IDLE_FOR = 15 * SECOND;

export const idle: Scenario = {
  name: 'idle',
  title: 'Idle, beside all three peers together',
  peers: [KUBERAY, MPI_OPERATOR, KTHENA],
  sides: sidesOf('muster', 'defaults'),
  figures: { memory: { title: 'Memory', unit: 'MiB' }, writes: { title: 'Writes', unit: '' } },
  targets: [
    { figure: 'memory', against: 'defaults', limit: 1 },
    { figure: 'writes', limit: 0 },
  ],
  async measure(stage, { small }) {
    const writesSince = stage.audit.mark();
    const operator = stage.startOperator();
    await sleep(small ? SECOND : IDLE_FOR);
    const figures = { memory: operator.memory('now'), writes: writesSince().length };
    // An operator that never got going would be light too.
    await stage.launch(rayCluster(0), ['proof']);
    return figures;
  },
};
