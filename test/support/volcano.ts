// Volcano's real scheduler, without its controllers or webhooks. For tests that run one file at a time.
import { join } from 'node:path';
import { describe, inject } from 'vitest';
import { stringify } from 'yaml';
import * as z from 'zod';
import { customResourceDefinition } from '../../src/api/crd.ts';
import { until } from './cluster.ts';
import { useCrds } from './crds.ts';
import { folderWith } from './files.ts';
import { clientForTest, describeWithPeer, runPeer } from './peer.ts';
import { hasUpstream, upstreamCrd } from './upstream.ts';

export const describeWithVolcano = hasUpstream
  ? describeWithPeer("Volcano's scheduler", 'MUSTER_VOLCANO_SCHEDULER')
  : describe.skip;

const clusterKind = (group, version, kind, plural) => ({ group, version, kind, plural, clusterScoped: true });
const queues = clusterKind('scheduling.volcano.sh', 'v1beta1', 'Queue', 'queues');

/** The scheduler waits until it can list these, and no test makes one. */
const UNUSED_KINDS = [
  clusterKind('nodeinfo.volcano.sh', 'v1alpha1', 'Numatopology', 'numatopologies'),
  clusterKind('topology.volcano.sh', 'v1alpha1', 'HyperNode', 'hypernodes'),
  clusterKind('shard.volcano.sh', 'v1alpha1', 'NodeShard', 'nodeshards'),
];

const tier = (...names) => ({ plugins: names.map((name) => ({ name })) });
const CONFIGURATION = {
  actions: 'enqueue, allocate, backfill',
  tiers: [tier('priority', 'gang'), tier('overcommit', 'drf', 'predicates', 'proportion', 'nodeorder')],
};

const emptyCrd = (kind) =>
  customResourceDefinition({
    kind,
    description: 'For tests.',
    versions: [{ name: kind.version, spec: z.object({}), status: z.object({}) }],
  });

/** Installs Volcano's CRDs and runs its scheduler for the current test. Call it before `testBed`. */
export async function useVolcano() {
  await useCrds(
    upstreamCrd('scheduling.volcano.sh_podgroups'),
    upstreamCrd('scheduling.volcano.sh_queues'),
    ...UNUSED_KINDS.map(emptyCrd),
  );
  const client = clientForTest();

  /** `spec` can be `{ capability: { cpu: 4 } }`. Opening a queue is the job of Volcano's controller. */
  async function addQueue(name, spec = {}) {
    await until(() => client.apply(queues, { metadata: { name }, spec: { weight: 1, ...spec } }));
    await client.patch(queues, { name }, { status: { state: 'Open' } }, { subresource: 'status' });
  }
  await addQueue('root');
  await addQueue('default');

  const folder = folderWith({ 'scheduler.conf': stringify(CONFIGURATION) });
  const flags = [
    `--kubeconfig=${inject('kubeconfig')}`,
    `--scheduler-conf=${join(folder, 'scheduler.conf')}`,
    '--schedule-period=300ms',
    '--leader-elect=false',
    '--cache-dumper=false',
  ];
  runPeer([process.env.MUSTER_VOLCANO_SCHEDULER, ...flags], { DEBUG_SOCKET_DIR: folder });
  return { addQueue };
}
