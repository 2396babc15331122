import { expect, test } from 'vitest';
import * as z from 'zod';
import { volcanoPodGroups } from '../../../src/gang/volcano.ts';
import { customResourceDefinition } from '../../../src/model/crd.ts';
import { freeForm } from '../../../src/model/schema.ts';
import { rayJobs } from '../../../src/workloads/ray/job/schema.ts';
import { testBed, until } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { untilWhy } from '../../support/why.ts';
import { rayJob } from '../../support/ray-job.ts';

test("why finds the operator's gang scheduler by itself, and follows a RayJob to its PodGroup", async () => {
  const versions = [{ name: 'v1beta1', spec: freeForm(), status: z.object({ phase: z.string() }) }];
  await useCrds(customResourceDefinition({ kind: volcanoPodGroups, description: 'For tests.', versions }));
  const bed = await testBed({ flags: { controllers: 'ray', batchScheduler: 'volcano' } });
  await bed.create(rayJob({}, { labels: { 'volcano.sh/queue-name': 'night' } }));

  // The test stands in for Volcano.
  const { metadata } = await until(async () => (await bed.list(volcanoPodGroups))[0]);
  await bed.patch(
    volcanoPodGroups,
    metadata.name,
    { status: { phase: 'Pending' } },
    { subresource: 'status' },
  );
  await until(async () =>
    (await bed.get(rayJobs, 'train')).status.message?.includes('queue night has not admitted it'),
  );

  const { text, path, next } = await untilWhy(bed, 'rayjob/train', 'GangPending');
  expect(text).toMatch(/^RayJob\/train is stuck: .*queue night has not admitted it/);
  expect(path.at(-1)).toMatchObject({
    kind: 'PodGroup',
    state: 'Pending',
    details: ['needs 2 pods at once', 'queue night'],
  });
  expect(next).toContain('Wait for other gangs');
});
