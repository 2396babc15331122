// Argo CD runs health checks in Lua 5.1, and its path expressions in jq.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { offlineSimulation, settleWithPeers } from '../../../src/inspect/simulate-offline.ts';
import { applyMergePatch } from '../../../src/lib/json.ts';
import { fetchPrograms } from '../../../src/sandbox/conda.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { run } from '../../../src/sandbox/programs.ts';
import { silently } from '../../../src/sandbox/progress.ts';
import { rayCluster, workerGroup } from '../../support/ray-cluster.ts';
import { readManifests } from '../../support/upstream.ts';

const { data } = parse(readFileSync(packageFile('deploy/argocd/argocd-cm.yaml'), 'utf8'));
let bin;
beforeAll(
  async () => (bin = await fetchPrograms('argocd', 'Lua and jq', ['lua=5.1', 'jq=1'], silently)),
  300_000,
);

function asLua(value) {
  if (typeof value === 'string') return `[====[${value}]====]`;
  if (typeof value !== 'object') return String(value);
  const fields = Object.entries(value).map(
    ([key, each]) => `${Array.isArray(value) ? '' : `["${key}"]=`}${asLua(each)}`,
  );
  return `{${fields.join()}}`;
}

function healthOf(object) {
  const { apiVersion, kind } = object;
  const check = data[`resource.customizations.health.${apiVersion.split('/')[0]}_${kind}`];
  const program = `obj = ${asLua(JSON.parse(JSON.stringify(object)))}; io.write((function() ${check} end)().status)`;
  return run([join(bin, 'lua'), '-'], { input: Readable.from(program) });
}

/** The example as the planners leave it, if its pods start or if they do not. */
async function planned(example, kind, spec, starts) {
  const simulation = offlineSimulation(await plannersFor({}), { maxPods: 100, starts: () => starts });
  const manifest = readManifests(packageFile(`examples/${example}.yaml`)).find((each) => each.kind === kind);
  const metadata = { namespace: kind === 'GPUPool' ? null : 'default' };
  const stored = simulation.apply(applyMergePatch(manifest, { metadata, spec }));
  settleWithPeers(simulation);
  return simulation.store.find(stored);
}

const ended = (type) => ({ conditions: [{ type, status: 'True', message: 'So it is.' }] });

test.each([
  ['ray-cluster', 'RayCluster', {}, true, 'Healthy'],
  ['ray-cluster', 'RayCluster', {}, false, 'Progressing'],
  ['ray-cluster', 'RayCluster', { suspend: true }, true, 'Suspended'],
  ['ray-cluster', 'RayCluster', { rayVersion: '2.9.0', authOptions: { mode: 'token' } }, true, 'Degraded'],
  ['ray-job', 'RayJob', {}, false, 'Progressing'],
  ['ray-job', 'RayJob', { suspend: true }, true, 'Suspended'],
  ['ray-job', 'RayJob', { backoffLimit: -1 }, true, 'Degraded'],
  ['ray-cron-job', 'RayCronJob', {}, true, 'Healthy'],
  ['ray-cron-job', 'RayCronJob', { schedule: 'never' }, true, 'Degraded'],
  ['ray-service', 'RayService', {}, true, 'Healthy'],
  ['ray-service', 'RayService', {}, false, 'Progressing'],
  ['ray-service', 'RayService', { suspend: true }, true, 'Suspended'],
  ['mpi-job', 'MPIJob', {}, true, 'Progressing'],
  ['mpi-job', 'MPIJob', { runPolicy: { suspend: true } }, true, 'Suspended'],
  ['model-serving', 'ModelServing', {}, true, 'Healthy'],
  ['model-serving', 'ModelServing', {}, false, 'Progressing'],
  ['gpu-pool', 'GPUPool', { componentConfig: null }, true, 'Degraded'],
])('%s: a %s with %j, whose pods start (%s), is %s', async (example, kind, spec, starts, health) => {
  expect(await healthOf(await planned(example, kind, spec, starts))).toBe(health);
});

test.each([
  ['ray.io/v1', 'RayJob', { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' }, 'Healthy'],
  ['ray.io/v1', 'RayJob', { jobDeploymentStatus: 'Complete', jobStatus: 'STOPPED' }, 'Degraded'],
  ['kubeflow.org/v1', 'MPIJob', ended('Succeeded'), 'Healthy'],
  ['kubeflow.org/v1', 'MPIJob', ended('Failed'), 'Degraded'],
  ['tensor-fusion.ai/v1', 'GPUPool', { phase: 'Running' }, 'Healthy'],
  ['ray.io/v1', 'RayCluster', { state: 'ready', observedGeneration: 1 }, 'Progressing'],
  ['ray.io/v1', 'RayService', undefined, 'Progressing'],
])('%s %s at generation 2 with the status %j is %s', async (apiVersion, kind, status, health) => {
  expect(await healthOf({ apiVersion, kind, metadata: { generation: 2 }, status })).toBe(health);
});

test("a group's size is ignored only where the autoscaler sets it", async () => {
  const [path] = parse(data['resource.customizations.ignoreDifferences.ray.io_RayCluster']).jqPathExpressions;
  const groups = [workerGroup('a', 3, { maxReplicas: 5, scaleStrategy: {} })];
  const compared = async (enableInTreeAutoscaling) => {
    const input = Readable.from(JSON.stringify(rayCluster({ groups, enableInTreeAutoscaling })));
    return Object.keys(
      JSON.parse(await run([join(bin, 'jq'), `del(${path})`], { input })).spec.workerGroupSpecs[0],
    );
  };
  expect(await compared(true)).toEqual(['groupName', 'template', 'maxReplicas']);
  expect(await compared(false)).toEqual(Object.keys(groups[0]));
});
