import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { loopbackOf } from '../../../src/sandbox/addresses.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { BAD_RESOURCES } from '../../support/bad-resources.ts';
import { testBed, until } from '../../support/cluster.ts';
import { kindOf } from '../../support/crds.ts';
import { modelServing } from '../../support/model-serving.ts';
import { conditionOf } from '../../support/ray-cluster.ts';
import { untilHead, untilJob, untilRunning } from '../../support/ray-job-bed.ts';
import { jobClusterSpec, rayJob } from '../../support/ray-job.ts';

const flood = (response) => response.write(Buffer.alloc(2 ** 20), (error) => error || flood(response));

/** Stand-ins for dashboards, each with what the job must then say. */
const BAD_DASHBOARDS = {
  hangs: [() => {}, /no answer within 10 s/],
  redirects: [(response) => response.writeHead(307, { location: '/elsewhere' }).end(), /answered 307/],
  garbles: [(response) => response.end('<html>'), /JSON/],
  floods: [flood, /longer than 4194304 bytes/],
};

const httpJob = (name) =>
  rayJob({ submissionMode: 'HTTPMode', rayClusterSpec: jobClusterSpec({ workers: 0 }) }, { name });

async function jobWithDashboard(bed, name, answer) {
  await bed.create(httpJob(name));
  const { rayClusterName } = await untilJob(bed, name, { jobDeploymentStatus: 'Running' });
  const head = await untilHead(bed, rayClusterName);
  const server = createServer((_, response) => answer(response));
  await once(server.listen(8265, loopbackOf(head.status.podIP)), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
}

/** The API server stores JSON that is nested deeper than Node can write. */
function createDeeplyNested({ client, namespace }) {
  const plugins = [{ name: 'demo-pod-tweaks', type: 'BuiltIn', config: { nested: 'HERE' } }];
  const manifest = JSON.stringify(modelServing({ name: 'deep', metadata: { namespace }, plugins }));
  const body = manifest.replace('"HERE"', '['.repeat(9000) + ']'.repeat(9000));
  return client.text({ method: 'POST', path: pathOf(modelServings, { namespace }), body });
}

test('beside every bad resource and dashboard, a job runs to its end, and each of the others says what is wrong', async () => {
  const bed = await testBed({ flags: { useKubernetesProxy: false } });
  // GPU workloads need the cluster-wide webhook, which tests that run side by side cannot have.
  const bad = BAD_RESOURCES.filter(({ manifest }) => manifest.kind !== 'TensorFusionWorkload');
  const dashboards = Object.entries(BAD_DASHBOARDS);
  await Promise.all(dashboards.map(([name, [answer]]) => jobWithDashboard(bed, name, answer)));
  await createDeeplyNested(bed);
  for (const { manifest } of bad) await bed.create(manifest);

  await bed.create(httpJob('healthy'));
  const { ray, jobId } = await untilRunning(bed, 'healthy');
  await until(() => ray.jobs.has(jobId));
  ray.setJob(jobId, 'SUCCEEDED');
  await untilJob(bed, 'healthy', { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' });

  const untilStalled = (kind, name, message) =>
    until(async () => {
      expect(conditionOf(await bed.get(kind, name), 'Stalled')?.message, name).toMatch(message);
      return true;
    });
  for (const { manifest, says } of bad)
    await untilStalled(await kindOf(bed.client, manifest), manifest.metadata.name, says);
  for (const [name, [, says]] of dashboards) await untilStalled(rayJobs, name, says);
  await untilStalled(modelServings, 'deep', 'spec.plugins[0].config: is nested more than 100 levels deep');
  expect(await bed.list(pods)).toHaveLength(dashboards.length + 1);
});
