// The real gang schedulers, each for the current test. Some listen on fixed ports, so run one at a time.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { describe, inject } from 'vitest';
import { stringify } from 'yaml';
import { kindOf } from '../../src/api/kind.ts';
import { until } from './cluster.ts';
import { useCrds } from './crds.ts';
import { folderWith } from './files.ts';
import { clientForTest, describeWithPeer, runPeer } from './peer.ts';
import { hasUpstream, readManifests, upstreamCrd } from './upstream.ts';
import { describeWithVolcano, useVolcano } from './volcano.ts';

const runWithKubeconfig = (...command) => runPeer(command, { KUBECONFIG: inject('kubeconfig') });

/** Under a name of its own, which only `--coscheduler-name` tells Muster. */
async function useCoscheduling() {
  await useCrds(upstreamCrd('scheduling.x-k8s.io_podgroups'));
  const plugins = {
    multiPoint: { enabled: [{ name: 'Coscheduling' }] },
    queueSort: { enabled: [{ name: 'Coscheduling' }], disabled: [{ name: '*' }] },
  };
  const config = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig: inject('kubeconfig') },
    leaderElection: { leaderElect: false },
    podMaxBackoffSeconds: 2,
    profiles: [{ schedulerName: 'second-scheduler', plugins }],
  };
  const file = join(folderWith({ 'config.yaml': stringify(config) }), 'config.yaml');
  runPeer([process.env.MUSTER_COSCHEDULER, `--config=${file}`, '--secure-port=0']);
}

/** The garbage collector learns of a new CRD up to 30 s late. Until then, a pod's BindRequest outlasts the pod. */
async function untilBindRequestsAreCollected(client) {
  const bindRequests = kindOf('scheduling.run.ai/v1alpha2', 'BindRequest');
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: 'gone', uid: randomUUID() }];
  const metadata = { name: 'orphan', namespace: 'default', ownerReferences };
  await until(() => client.create(bindRequests, { metadata, spec: {} }));
  await until(async () => !(await client.get(bindRequests, metadata)), 90_000);
}

/** With the pod grouper, which must leave Muster's groups alone. */
async function useKai() {
  const names = ['bindrequests', 'podgroups', 'queues'].map((name) => `scheduling.run.ai_${name}`);
  const folder = join(process.env.MUSTER_KAI_SOURCE, 'deployments/kai-scheduler/crds');
  await useCrds(
    ...[...names, 'kai.scheduler_topologies'].flatMap((name) => readManifests(join(folder, `${name}.yaml`))),
  );
  const client = clientForTest();
  const queues = kindOf('scheduling.run.ai/v2', 'Queue', { clusterScoped: true });
  const unlimited = { quota: -1, limit: -1, overQuotaWeight: 1 };
  const resources = { cpu: unlimited, gpu: unlimited, memory: unlimited };
  for (const [name, parentQueue] of [['all'], ['default-queue', 'all']])
    await until(() => client.apply(queues, { metadata: { name }, spec: { parentQueue, resources } }));

  await untilBindRequestsAreCollected(client);

  const noPorts = ['--metrics-bind-address=0', '--health-probe-bind-address=0'];
  const { MUSTER_KAI_SCHEDULER, MUSTER_KAI_BINDER, MUSTER_KAI_PODGROUPER } = process.env;
  runWithKubeconfig(MUSTER_KAI_SCHEDULER, '--listen-address=127.0.0.1:0', '--plugin-server-port=0', '--v=1');
  runWithKubeconfig(MUSTER_KAI_BINDER, ...noPorts);
  runWithKubeconfig(MUSTER_KAI_PODGROUPER, ...noPorts);
}

/** `flags` are the operator's. */
export const SCHEDULERS = {
  Volcano: {
    describe: describeWithVolcano,
    use: useVolcano,
    schedulerName: 'volcano',
    flags: { batchScheduler: 'volcano' },
  },
  coscheduling: {
    describe: hasUpstream ? describeWithPeer('coscheduling', 'MUSTER_COSCHEDULER') : describe.skip,
    use: useCoscheduling,
    schedulerName: 'second-scheduler',
    flags: { batchScheduler: 'scheduler-plugins', coschedulerName: 'second-scheduler' },
  },
  KAI: {
    describe: describeWithPeer(
      'KAI',
      ...['SCHEDULER', 'BINDER', 'PODGROUPER', 'SOURCE'].map((part) => `MUSTER_KAI_${part}`),
    ),
    use: useKai,
    schedulerName: 'kai-scheduler',
    flags: { batchScheduler: 'kai-scheduler' },
  },
  YuniKorn: {
    describe: describeWithPeer('YuniKorn', 'MUSTER_YUNIKORN'),
    use: () => runWithKubeconfig(process.env.MUSTER_YUNIKORN),
    schedulerName: 'yunikorn',
    flags: { batchScheduler: 'yunikorn' },
  },
};
