// An operator starts in a full cluster, where one edit is waiting for it.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { leases, pods, secrets } from '../../src/api/core-kinds.ts';
import { SECOND } from '../../src/lib/time.ts';
import { tally } from '../audit.ts';
import { HOME, KUBERAY } from '../contenders.ts';
import { NAMESPACE as namespace, numbered, rayCluster } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';

const WATCHED_FOR = 5 * SECOND;
const SECRET_BYTES = 500_000;

async function addForeignObjects(stage: Stage, scale: number): Promise<void> {
  const { client } = stage;
  const spec = { nodeName: 'simulated-1', containers: [{ name: 'web', image: 'nginx' }] };
  await stage.forEach(numbered('foreign', 20 * scale), (name) =>
    client.create(pods, { metadata: { name, namespace }, spec }),
  );
  const data = { release: randomBytes(SECRET_BYTES).toString('base64') };
  await stage.forEach(numbered('foreign', 2 * scale), (name) =>
    client.create(secrets, { metadata: { name, namespace }, data }),
  );
}

export const restart: Scenario = {
  name: 'restart',
  title: 'Restart beside 3,000 pods and 100 MB of Secrets',
  peers: [KUBERAY],
  sides: sidesOf('muster', 'tuned', 'defaults'),
  figures: {
    peak: { title: 'Peak memory', unit: 'MiB' },
    time: { title: 'Until the edit is acted on', unit: 's' },
    strayWrites: { title: 'Other writes', unit: '' },
  },
  targets: [
    { figure: 'peak', against: 'tuned', limit: 0.25 },
    { figure: 'time', against: 'tuned', limit: 1 },
    { figure: 'strayWrites', limit: 0 },
  ],
  async measure(stage, { small, note }) {
    const [shape, scale] = [rayCluster(9), small ? 2 : 100];
    await addForeignObjects(stage, scale);
    const earlier = stage.startOperator();
    await stage.launch(shape, [...numbered('own', scale - 1), 'pending']);
    await stage.untilQuiet();
    await earlier.stop();

    const edit = [{ op: 'replace', path: '/spec/workerGroupSpecs/0/replicas', value: shape.pods }];
    await stage.client.patch(shape.kind, { name: 'pending', namespace }, edit, { type: 'json' });
    const seen = new Set<string>();
    await stage.follow(pods, ({ metadata }) => seen.add(metadata.uid), {
      labelSelector: `${shape.podLabel}=pending`,
    });
    await dropLeases(stage);

    const [writesSince, start] = [stage.audit.mark(), performance.now()];
    const operator = stage.startOperator();
    await stage.until('the new worker', () => seen.size > shape.pods);
    const time = secondsSince(start);
    await sleep(small ? SECOND : WATCHED_FOR);
    const peak = operator.memory('peak');
    await operator.stop();
    const writes = writesSince();
    note(tally(writes));
    // The log has no name for a pod that the server names, and the edit accounts for one.
    const others = writes.filter(({ name }) => !name.startsWith('pending'));
    const unnamed = others.some(({ name, resource }) => name === '' && resource === 'pods');
    return { peak, time, strayWrites: others.length - Number(unnamed) };
  },
};

/** KubeRay does not hand its Lease over, and waiting that out would be all that was measured. */
async function dropLeases({ client }: Stage): Promise<void> {
  for (const { metadata } of await client.list(leases, { namespace: HOME }))
    if (/ray|muster|mpi/.test(metadata.name)) await client.delete(leases, metadata);
}
