// The least that must work on every release of Ray. MUSTER_TEST_RAY_VERSION chooses one.
import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { testBed } from '../support/cluster.ts';
import { onSandboxRay, RAY_VERSION } from '../support/ray-image.ts';
import { untilHead, untilJob } from '../support/ray-job-bed.ts';
import { serviceBed } from '../support/ray-service-bed.ts';
import { greeterExample, replaceInConfig } from '../support/real-serve.ts';
import { example } from '../support/sandbox-commands.ts';

describe.runIf(inject('realPods'))(`on Ray ${RAY_VERSION}`, () => {
  test('the example RayJob counts primes on two workers', async () => {
    const [job, configMap] = onSandboxRay(example('ray-job.yaml'));
    configMap.data['primes.py'] += 'print("Ray", ray.__version__)\n';
    const bed = await testBed();
    await bed.create(configMap);
    await bed.create(job);

    const status = await untilJob(bed, 'primes', { endTime: expect.any(String) });
    expect(status).toMatchObject({ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' });
    const [submitter] = await bed.list(pods, 'job-name=primes');
    const log = await bed.podLog(submitter.metadata.name);
    expect(log).toContain(`There are 664,579 primes below 10,000,000.\nRay ${RAY_VERSION}\n`);
    expect(new Set(log.match(/^\S+-worker-\S+(?= found)/gm)).size).toBe(2);
  });

  test('the example RayService answers through its Service, and takes an edit in place', async () => {
    const { service, configMap } = greeterExample();
    const bed = await serviceBed('greeter');
    await bed.create(configMap);
    await bed.create(service);
    const cluster = await bed.untilPending();
    await bed.untilActive(cluster);

    const { metadata } = await untilHead(bed, cluster);
    const ask = () => bed.kubectl('exec', metadata.name, '--', 'curl', '-sSm5', 'greeter-serve-svc:8000');
    const patiently = { timeout: 120_000, interval: 500 };
    await expect.poll(ask, patiently).toBe('Hello from release one');
    await bed.edit(replaceInConfig('Hello', 'Hi'));
    await expect.poll(ask, patiently).toBe('Hi from release one');
    expect(await bed.clusters()).toEqual([cluster]);
  });
});
