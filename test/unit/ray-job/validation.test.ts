import { expect, test } from 'vitest';
import { rayFamily } from '../../../src/workloads/ray/index.ts';
import { jobClusterSpec, ON_SHARED, simulatedJob } from '../../support/ray-job.ts';

const sidecar = { submissionMode: 'SidecarMode' };
const cluster = (more) => ({ rayClusterSpec: jobClusterSpec(more) });
const rules = (...all) => ({
  deletionStrategy: {
    deletionRules: all.map(([policy, ttlSeconds]) => ({
      policy,
      condition: { jobStatus: 'FAILED', ttlSeconds },
    })),
  },
});
const olderForm = (policy) => ({
  deletionStrategy: { onSuccess: { policy }, onFailure: { policy: 'DeleteSelf' } },
});
const pod = (more) => ({
  spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'b' }], ...more },
});
const shutsDown = { shutdownAfterJobFinishes: true };

test.for<[string, object]>([
  ['rayClusterSpec', { rayClusterSpec: undefined }],
  ['rayClusterSpec.headGroupSpec.template.spec.containers', cluster({ headGroupSpec: { template: {} } })],
  ['rayClusterSpec.upgradeStrategy.type', cluster({ upgradeStrategy: { type: 'Recreate' } })],
  [
    'rayClusterSpec.authOptions.enableK8sTokenAuth',
    cluster({ rayVersion: '2.55.0', authOptions: { mode: 'token', enableK8sTokenAuth: true } }),
  ],
  ['entrypoint', { entrypoint: ' ' }],
  ['entrypoint', { entrypoint: 7 }],
  ['entrypointResources', { entrypointResources: '{"TPU": "one"}' }],
  ['runtimeEnvYAML', { runtimeEnvYAML: 'pip: [' }],
  ['runtimeEnvYAML', { runtimeEnvYAML: '- numpy' }],
  ['jobId', { jobId: '../version' }],
  ['jobId', { jobId: 'run #1' }],
  ['submissionMode', { submissionMode: 'httpMode' }],
  ['submitterPodTemplate.spec.containers', { submitterPodTemplate: pod({ containers: [] }) }],
  ['submitterPodTemplate.spec.restartPolicy', { submitterPodTemplate: pod({ restartPolicy: undefined }) }],
  ['submitterConfig.backoffLimit', { submitterConfig: { backoffLimit: -1 } }],
  ['activeDeadlineSeconds', { activeDeadlineSeconds: 0 }],
  ['backoffLimit', { backoffLimit: -1 }],
  ['backoffLimit', { backoffLimit: 1, submissionMode: 'InteractiveMode' }],
  ['ttlSecondsAfterFinished', { ttlSecondsAfterFinished: -1 }],
  ['ttlSecondsAfterFinished', { ttlSecondsAfterFinished: 5 }],
  ['suspend', { suspend: true }],
  ['clusterSelector', { clusterSelector: { team: 'a' } }],
  ['suspend', { ...ON_SHARED, ...shutsDown, suspend: true }],
  ['backoffLimit', { ...ON_SHARED, backoffLimit: 1 }],
  ['submissionMode', { ...ON_SHARED, ...sidecar }],
  ['submitterPodTemplate', { ...sidecar, submitterPodTemplate: pod() }],
  ['submitterConfig', { ...sidecar, submitterConfig: {} }],
  [
    'rayClusterSpec.headGroupSpec.template.spec.restartPolicy',
    { ...sidecar, ...cluster({ headGroupSpec: { template: pod({ restartPolicy: 'Always' }) } }) },
  ],
  ['deletionStrategy', { deletionStrategy: { onSuccess: { policy: 'DeleteSelf' } } }],
  ['deletionStrategy.onSuccess.policy', olderForm(undefined)],
  ['deletionStrategy.onSuccess.policy', { ...shutsDown, ...olderForm('DeleteNone') }],
  ['deletionStrategy.onSuccess.policy', { ...ON_SHARED, ...olderForm('DeleteCluster') }],
  ['shutdownAfterJobFinishes', { ...shutsDown, ...rules(['DeleteSelf']) }],
  [
    'deletionStrategy.deletionRules[0].policy',
    { ...cluster({ enableInTreeAutoscaling: true }), ...rules(['DeleteWorkers']) },
  ],
  ['deletionStrategy.deletionRules[1].policy', rules(['DeleteSelf'], ['DeleteSelf'])],
  [
    'deletionStrategy.deletionRules[1].condition.ttlSeconds',
    rules(['DeleteWorkers', 9], ['DeleteCluster', 5]),
  ],
])('spec.%s is named, and nothing is created (%#)', async ([field, spec]) => {
  const run = await simulatedJob(spec, { shared: false });
  expect(run.cause.reason).toBe('InvalidRayJobSpec');
  expect(run.cause.problems.map((problem) => problem.field)).toEqual([`spec.${field}`]);
  expect(run.status).toMatchObject({
    jobDeploymentStatus: 'ValidationFailed',
    reason: 'ValidationFailed',
    message: expect.stringContaining(`spec.${field}: `),
  });
  expect(run.store.all()).toHaveLength(1);
});

test.for([
  ['InvalidRayJobMetadata', {}, { metadata: { name: 'a'.repeat(48) } }],
  ['InvalidRayJobMetadata', {}, { metadata: { annotations: { 'muster.dev/expand-in-submitter': 'yes' } } }],
  ['InvalidRayJobSpec', rules(['DeleteSelf']), { flags: { featureGates: 'RayJobDeletionPolicy=false' } }],
  [
    'InvalidRayJobSpec',
    { metadata: { a: 'b' }, ...cluster({ rayVersion: '2.5.1' }) },
    { flags: { expandInSubmitter: true } },
  ],
  [
    'InvalidRayJobSpec',
    cluster({ tlsOptions: { enabled: true } }),
    { flags: { featureGates: 'RayClusterMTLS=false' } },
  ],
  ['InvalidRayJobSpec', cluster({ idleTerminationOptions: { timeoutSeconds: 60 } }), {}],
])('%s is the reason, and nothing is created (%#)', async ([reason, spec, setup]) => {
  const run = await simulatedJob(spec, setup);
  expect(run.cause.reason).toBe(reason);
  expect(run.store.all()).toHaveLength(1);
});

test('a rejected job starts once it is corrected', async () => {
  const run = await simulatedJob({ backoffLimit: -1 });
  run.edit({ backoffLimit: 0 });
  expect(run.phase).toBe('Running');
  expect([run.status.reason, run.status.conditions]).toEqual([undefined, undefined]);
});

test('an invalid edit is reported while the job goes on and its cluster is cleaned up', async () => {
  const run = await simulatedJob(shutsDown);
  run.raySays('RUNNING');
  run.edit({ runtimeEnvYAML: '[' });
  expect(run.phase).toBe('Running');
  expect(run.status.message).toMatch(
    /^Job is currently running.\nMuster: spec.runtimeEnvYAML: is not valid YAML/,
  );
  run.ends('SUCCEEDED');
  expect([run.phase, run.cluster]).toEqual(['Complete', undefined]);
  run.edit({ runtimeEnvYAML: null });
  expect(run.status.message).toBe('Job finished successfully.');
});

test('an invalid edit to what deletes, deletes nothing until it is corrected', async () => {
  const run = await simulatedJob();
  run.edit({ suspend: true });
  expect(run.phase).toBe('Running');
  run.edit({ suspend: null, ...shutsDown, ...rules(['DeleteSelf']) });
  run.ends('FAILED');
  expect(run.cluster).toBeDefined();
  run.edit({ deletionStrategy: null });
  expect(run.cluster).toBeUndefined();
});

test('a phase that Muster does not know is reported, and nothing is touched', async () => {
  const run = await simulatedJob();
  run.store.patch(run.job, { status: { jobDeploymentStatus: 'Paused' } });
  run.sim.settle();
  expect(run.cause.reason).toBe('InvalidRayJobStatus');
  expect(run.cluster).toBeDefined();
});

test('a timeout that is not a number stops the operator with one line', () => {
  const env = { RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS: '5m' };
  expect(() => rayFamily.controllers({ flags: {}, env })).toThrow('"5m" is not a whole number of seconds');
});
