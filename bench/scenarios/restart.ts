// An operator starts in a full cluster, where one edit is waiting for it.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { leases, pods, secrets } from '../../src/api/core-kinds.ts';
import { SECOND } from '../../src/lib/time.ts';
import { tally, type Write } from '../audit.ts';
import { HOME, KUBERAY } from '../contenders.ts';
import { NAMESPACE as namespace, numbered, rayCluster } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';
import { median } from '../statistics.ts';

const SECRET_BYTES = 500_000;
/** A restart takes about a second, so a run has several. */
const RESTARTS = 3;
const SHAPE = rayCluster(9);
/** Last by name, which is the order of a list. */
const EDITED = 'pending';

async function addForeignObjects(stage: Stage, scale: number): Promise<void> {
  const { client } = stage;
  const spec = { nodeName: 'simulated-1', containers: [{ name: 'web', image: 'nginx' }] };
  const ready = new Set<string>();
  const stop = await stage.follow(
    pods,
    ({ metadata: { name }, status }) => name.startsWith('foreign') && status?.podIP && ready.add(name),
  );
  await stage.forEach(numbered('foreign', 20 * scale), (name) =>
    client.create(pods, { metadata: { name, namespace }, spec }),
  );
  const data = { release: randomBytes(SECRET_BYTES).toString('base64') };
  await stage.forEach(numbered('foreign', 2 * scale), (name) =>
    client.create(secrets, { metadata: { name, namespace }, data }),
  );
  await stage.until('the other pods to run', () => ready.size === 20 * scale);
  stop();
}

/** KubeRay does not hand its Lease over, and waiting that out would be all that was measured. */
async function dropLeases({ client }: Stage): Promise<void> {
  for (const { metadata } of await client.list(leases, { namespace: HOME }))
    if (/ray|muster|mpi/.test(metadata.name)) await client.delete(leases, metadata);
}

/** The log has no name for a pod that the server names, and the edit accounts for one. */
function countStray(writes: readonly Write[]): number {
  const others = writes.filter(({ name }) => !name.startsWith(EDITED));
  return others.length - Number(others.some(({ name, resource }) => name === '' && resource === 'pods'));
}

/** Asks for one more worker while no operator runs, and then starts one. */
async function restartOnce(stage: Stage, watchedFor: number) {
  const seen = new Set<string>();
  const labelSelector = `${SHAPE.podLabel}=${EDITED}`;
  const stop = await stage.follow(pods, ({ metadata }) => seen.add(metadata.uid), { labelSelector });
  const before = seen.size;
  const edit = [{ op: 'replace', path: '/spec/workerGroupSpecs/0/replicas', value: before }];
  await stage.client.patch(SHAPE.kind, { name: EDITED, namespace }, edit, { type: 'json' });
  await dropLeases(stage);

  const [writesSince, start] = [stage.audit.mark(), performance.now()];
  const operator = stage.startOperator();
  await stage.until('the new worker', () => seen.size > before);
  const time = secondsSince(start);
  await sleep(watchedFor);
  const peak = operator.memory('peak');
  await operator.stop();
  stop();
  return { time, peak, writes: writesSince() };
}

export const restart: Scenario = {
  name: 'restart',
  title: 'Restart beside 1,000 own pods',
  peers: [KUBERAY],
  sides: sidesOf('muster', 'tuned', 'defaults'),
  figures: {
    time: { title: 'Until it acts', unit: 's' },
    crowded: { title: 'Until it acts, in a shared cluster', unit: 's' },
    peak: { title: 'Peak memory, in a shared cluster', unit: 'MiB' },
    strayWrites: { title: 'Other writes', unit: '' },
  },
  targets: [
    { figure: 'time', against: 'tuned', limit: 1 },
    { figure: 'peak', against: 'tuned', limit: 1 },
    { figure: 'strayWrites', limit: 0 },
  ],
  async measure(stage, { small, note }) {
    const scale = small ? 2 : 100;
    const earlier = stage.startOperator();
    await stage.launch(SHAPE, [...numbered('own', scale - 1), EDITED]);
    await stage.untilQuiet();
    await earlier.stop();

    const alone = [];
    for (let count = 0; count < (small ? 1 : RESTARTS); count++) alone.push(await restartOnce(stage, SECOND));
    await addForeignObjects(stage, scale);
    const { time: crowded, peak, writes } = await restartOnce(stage, (small ? 1 : 5) * SECOND);
    note(tally(writes));
    return { time: median(alone.map(({ time }) => time)), crowded, peak, strayWrites: countStray(writes) };
  },
};
