import { describe, expect, test } from 'vitest';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { progressOf } from '../../../src/cli/demo/follow.ts';
import {
  readDemo,
  replaceImage,
  replaceRayVersion,
  useSandboxImages,
} from '../../../src/cli/demo/manifest.ts';
import { RAY_IMAGE } from '../../../src/sandbox/image/contents.ts';
import { example, manifestFile } from '../../support/sandbox-commands.ts';

const planners = await plannersFor({}, {});
const outcomeOf = (apiVersion, kind, status) =>
  progressOf({ apiVersion, kind, metadata: {}, status }, planners).outcome;
const imagesOf = (demo) =>
  [...JSON.stringify(demo.job).matchAll(/"image":"(.*?)"/g)].map(([, image]) => image);

function demoWith(edit = (_spec) => {}) {
  const [job, ...others] = example('ray-job.yaml');
  edit(job.spec);
  return readDemo(manifestFile(...others, '# nothing\n', job));
}

const withSidecar = ({ rayClusterSpec }) =>
  rayClusterSpec.headGroupSpec.template.spec.containers.push({ name: 'logs', image: 'fluent-bit:3' });

describe('the file', () => {
  test('may have the job anywhere among other objects', async () => {
    expect(await demoWith()).toMatchObject({ job: { kind: 'RayJob' }, others: [{ kind: 'ConfigMap' }] });
  });

  test('must hold exactly one job', async () => {
    const [job, configMap] = example('ray-job.yaml');
    await expect(readDemo(manifestFile(configMap))).rejects.toThrow(
      'must hold one RayJob or MPIJob, and holds 0',
    );
    await expect(readDemo(manifestFile(job, job))).rejects.toThrow('and holds 2');
  });

  test('keeps its cluster a little longer if the output is only there', async () => {
    expect((await demoWith()).job.spec.ttlSecondsAfterFinished).toBeUndefined();
    const { job } = await demoWith((spec) => (spec.submissionMode = 'HTTPMode'));
    expect(job.spec.ttlSecondsAfterFinished).toBe(60);
  });
});

describe('images', () => {
  test('--image replaces those of the main containers, and not a sidecar', async () => {
    const demo = await demoWith(withSidecar);
    replaceImage(demo, 'mine:1');
    expect(imagesOf(demo)).toEqual(['mine:1', 'fluent-bit:3', 'mine:1']);
  });

  test("the sandbox's stands in for Ray's public ones, and for no other", async () => {
    const demo = await demoWith();
    expect(useSandboxImages(demo, '2.61.0')).toEqual(['rayproject/ray:2.61.0']);
    expect(imagesOf(demo)).toEqual([RAY_IMAGE, RAY_IMAGE]);
    const other = await demoWith(withSidecar);
    expect(() => useSandboxImages(other, '2.61.0')).toThrow('the sandbox cannot pull fluent-bit:3');
  });

  test("--ray-version is declared in the job, and its image stands in for the first release's", async () => {
    const demo = await demoWith();
    replaceImage(demo, 'muster.local/ray:2.54.0');
    replaceRayVersion(demo, '2.9.0');
    expect(useSandboxImages(demo, '2.9.0')).toEqual(['muster.local/ray:2.54.0']);
    expect(imagesOf(demo)).toEqual(['muster.local/ray:2.9.0', 'muster.local/ray:2.9.0']);
    expect(demo.job.spec.rayClusterSpec.rayVersion).toBe('2.9.0');
  });
});

describe('the outcome', () => {
  test.each([
    [undefined, undefined],
    [{ jobDeploymentStatus: 'Running', jobStatus: 'SUCCEEDED' }, undefined],
    [{ jobDeploymentStatus: 'Retrying', jobStatus: 'FAILED' }, undefined],
    [{ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' }, 'succeeded'],
    [{ jobDeploymentStatus: 'Complete', jobStatus: 'STOPPED' }, 'failed'],
    [{ jobDeploymentStatus: 'Failed', jobStatus: 'FAILED' }, 'failed'],
    [{ jobDeploymentStatus: 'ValidationFailed' }, 'failed'],
  ])('of a RayJob with the status %j is %s', (status, outcome) => {
    expect(outcomeOf('ray.io/v1', 'RayJob', status)).toBe(outcome);
  });

  test.each([
    ['Running', 'MPIJobRunning', undefined],
    ['Succeeded', 'MPIJobSucceeded', 'succeeded'],
    ['Failed', 'BackoffLimitExceeded', 'failed'],
    ['Stalled', 'Unschedulable', undefined],
    ['Stalled', 'ValidationError', 'failed'],
    ['Stalled', 'MPIJobFailedValidation', 'failed'],
  ])('of an MPIJob that is %s for the reason %s is %s', (type, reason, outcome) => {
    const status = { conditions: [{ type, reason, status: 'True', message: '' }] };
    for (const version of ['v1', 'v2beta1'])
      expect(outcomeOf(`kubeflow.org/${version}`, 'MPIJob', status)).toBe(outcome);
  });
});
