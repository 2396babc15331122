import { describe, expect, it } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { fieldChanges, impactOf } from '../../../src/inspect/diff/impact.ts';
import { diffLines } from '../../../src/inspect/diff/print.ts';
import { simulateEdit } from '../../../src/inspect/diff/simulate-edit.ts';
import { offlineSimulation, settleWithPeers } from '../../../src/inspect/simulate-offline.ts';
import { schemaFor, withDefaults } from '../../../src/simulate/defaults.ts';
import { standInGpu } from '../../../src/sandbox/gpu-pool.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuPool } from '../../support/gpu-pool.ts';
import { plain } from '../../support/inspect.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { namesOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { incrementalService, rayService, serveConfig, useImage } from '../../support/ray-service.ts';

const planners = await plannersFor({});
const options = { maxPods: 1000, serves: ({ kind }) => kind !== 'Route' };

function impactAmong(simulated, manifest) {
  // Every simulation numbers its UIDs from 1, so these get others, as a server's would be.
  const objects = JSON.parse(JSON.stringify(simulated).replaceAll('00000000-0000-', '11111111-0000-'));
  const live = objects.find(
    ({ kind, metadata }) => kind === manifest.kind && metadata.name === manifest.metadata.name,
  );
  const stored = withDefaults(manifest, schemaFor(manifest, planners.definitions));
  const annotations = { ...live?.metadata.annotations, ...manifest.metadata.annotations };
  stored.metadata = { ...stored.metadata, annotations };
  const play = (workload) =>
    simulateEdit(objects, workload, planners, { ...options, now: Date.UTC(2026, 0, 2) });
  const result = impactOf(
    { manifest, stored, live },
    { edited: play(stored), baseline: live && play(live) },
    planners,
  );
  return { ...result, lines: diffLines(result, plain) };
}

/** What applying `after` does to a settled `before`, whose objects `disturb` may change first. */
function impact(before, after, disturb = (_store) => {}) {
  const cluster = offlineSimulation(planners, options);
  if (before) cluster.apply(before);
  settleWithPeers(cluster);
  disturb(cluster.store);
  return impactAmong(cluster.store.all(), after);
}

function changed(manifest, change) {
  const copy = structuredClone(manifest);
  change(copy.spec);
  return copy;
}

const sized = (count, image = 'ray:1', more = {}) =>
  rayCluster({
    groups: [
      workerGroup('gpu', count, {
        template: rayTemplate({ image, resources: { limits: { 'nvidia.com/gpu': 2 } } }),
      }),
    ],
    ...more,
  });

describe('diff', () => {
  it('says that a manifest is unchanged', () => {
    expect(impact(sized(2), sized(2)).lines).toEqual(['RayCluster/demo is unchanged.']);
  });

  it('counts what a scale-up creates and asks for', () => {
    expect(impact(sized(2), sized(5)).lines).toEqual([
      'RayCluster/demo: 3 pods created; 3 untouched.',
      '',
      '  spec.workerGroupSpecs[0].replicas: 2 → 5',
      '',
      '  + create  Pod/demo-gpu-worker-* (3)',
      '',
      '  In all: pods 3 → 6, CPU 0.4 → 1, memory 512Mi → 1.25Gi, GPUs 4 → 10.',
    ]);
  });

  it('lists all that a new workload makes', () => {
    const { change, objects, pods } = impact(undefined, rayJob({ activeDeadlineSeconds: 60 }));
    expect([change, pods.created.length, objects.deleted]).toEqual(['create', 3, []]);
    expect(objects.created).toContain('Job/train');
  });

  it('says when an edited template restarts nothing', () => {
    const { lines } = impact(sized(2), sized(2, 'ray:2'));
    expect(lines[0]).toBe('RayCluster/demo: no pod is created, restarted or deleted.');
    expect(lines.at(-1)).toMatch(/Its status would say \w+: 2 pods/);
  });

  it('gives the pace of a rolling restart', () => {
    const metadata = { annotations: { 'muster.dev/rollout-max-unavailable': '2' } };
    expect(impact(sized(5, 'ray:1', { metadata }), sized(5, 'ray:2', { metadata })).lines[0]).toBe(
      'RayCluster/demo: 5 pods restarted, at most 2 at a time; 1 untouched.',
    );
  });

  it('tells a restart from a deletion by name', () => {
    const serving = (replicas, image) =>
      modelServing({ replicas, roles: [role('decode', { image, workers: 0 })] });
    expect(impact(serving(3, 'v1'), serving(2, 'v2')).pods).toMatchObject({
      created: [],
      restarted: ['llm-0-decode-0-0', 'llm-1-decode-0-0'],
      deleted: ['llm-2-decode-0-0'],
    });
  });

  it('lists an object that is made again under its name once', () => {
    const { objects } = impact(modelServing(), modelServing({ roles: [role('decode', { image: 'v2' })] }));
    const services = (titles) => titles.filter((title) => title.startsWith('Service/'));
    expect([objects.created, objects.updated, objects.deleted].map(services)).toEqual([
      [],
      ['Service/llm-0-decode-0-0'],
      [],
    ]);
  });

  it.each([
    ['at once', rayService()],
    ['step by step', incrementalService()],
  ])('says that a new cluster rolls out %s, and the old one goes', (_, service) => {
    const { replacements, pods, lines } = impact(service, changed(service, useImage('ray:2')));
    expect([replacements.length, pods.deleted.length, pods.restarted], lines.join('\n')).toEqual([1, 2, []]);
    expect(lines[0]).toMatch(
      /^RayService\/demo: a new RayCluster rolls out in place of demo-\S+; \d pods? created; 2 pods deleted/,
    );
  });

  it('says that a Serve config is sent to the cluster that runs', () => {
    const { lines, requests, replacements } = impact(
      rayService(),
      rayService({ serveConfigV2: serveConfig('model:v2') }),
    );
    expect([requests.length, replacements]).toEqual([1, []]);
    expect(lines[0]).toContain('no pod is created, restarted or deleted');
    expect(lines).toContain('  spec.serveConfigV2: changed');
    expect(lines.at(-1)).toContain('Warning: Serve replaces replicas in place');
  });

  it('does not warn of a Serve config that only a new cluster gets', () => {
    const edited = changed(rayService({ serveConfigV2: serveConfig('model:v2') }), (spec) => {
      spec.rayClusterConfig.headGroupSpec.template.spec.containers[0].image = 'ray:next';
    });
    const { lines, replacements } = impact(rayService(), edited);
    expect(replacements).toHaveLength(1);
    expect([...lines, ...impact(undefined, edited).lines].join()).not.toContain('Warning');
  });

  it.each(['v1', 'v2beta1'])('follows the suspension of a %s MPIJob, and its end', (version) => {
    const job = (suspend) => mpiJob(version, { metadata: { namespace: 'default' }, runPolicy: { suspend } });
    expect(impact(job(false), job(true)).pods.deleted).toHaveLength(3);
    expect(impact(job(true), job(false)).pods.created).toHaveLength(3);
  });

  it.each(['hypervisor', 'worker', 'client'])(
    "follows a pool's rollout to each %s, whoever owns it",
    (component) => {
      const sim = GpuPoolSimulation.of(component, 4);
      for (const node of sim.store.list(gpuNodes)) sim.store.create(standInGpu(node, 0));
      sim.settle();
      const live = sim.store.all().filter(({ kind }) => kind !== 'ReplicaSet');
      const { pods, lines } = impactAmong(live, gpuPool({ [component]: '2' }));
      expect(pods.restarted.toSorted(), lines.join('\n')).toEqual(namesOf(sim.podsOf(component)));
      expect(lines[0]).toMatch(
        component === 'client' ? '4 pods restarted;' : '4 pods restarted, at most 1 at a time',
      );
    },
  );

  it('says that an edit would leave the workload stuck', () => {
    const { notes } = impact(
      sized(2),
      changed(sized(2), (spec) =>
        Object.assign(spec.workerGroupSpecs[0], { minReplicas: 9, maxReplicas: 1 }),
      ),
    );
    expect(notes).toContainEqual(
      expect.stringMatching(/^It would then be stuck: spec.workerGroupSpecs\[0\].minReplicas/),
    );
  });

  it('does not blame the edit for what is due anyway', () => {
    const { notes } = impact(sized(2), sized(3), (store) => store.delete(store.list(pods).at(-1)));
    expect(notes).toEqual(['Even without this edit, Muster would create 1 of its pods.']);
  });

  it('shows no text that may be a password', () => {
    const container = (word) => ({ image: word, env: [{ name: 'A', value: word }], args: [word] });
    expect(fieldChanges(container('old'), container('new'), 'spec')).toEqual([
      { field: 'spec.image', from: 'old', to: 'new' },
      { field: 'spec.env[0].value', from: '…', to: '…' },
      { field: 'spec.args[0]', from: '…', to: '…' },
    ]);
  });
});
