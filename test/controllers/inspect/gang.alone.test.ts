import { expect, inject, test } from 'vitest';
import * as z from 'zod';
import { customResourceDefinition } from '../../../src/api/crd.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { freeForm } from '../../../src/api/schema.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { JOB_LABEL, kueueWorkloads, QUEUE_LABEL } from '../../../src/inspect/kueue.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { rayJob } from '../../support/ray-job.ts';
import { muster } from '../../support/sandbox-commands.ts';
import { untilWhy } from '../../support/why.ts';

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

test("why and status give the queue and Kueue's reason, also from Kueue's older API", async () => {
  const kind = { ...kueueWorkloads, version: 'v1beta1' };
  const versions = [
    { name: kind.version, spec: freeForm(), status: z.object({ conditions: z.array(freeForm()) }) },
  ];
  await useCrds(customResourceDefinition({ kind, description: 'For tests.', versions }));
  const bed = await testBed({ flags: { controllers: 'ray' } });
  const job = await bed.create(
    rayJob({ suspend: true, shutdownAfterJobFinishes: true }, { labels: { [QUEUE_LABEL]: 'night' } }),
  );
  expect((await untilWhy(bed, 'rayjob/train', 'KueuePending')).message).toContain('no Workload');

  // The test stands in for Kueue.
  const metadata = {
    name: 'entry',
    labels: { [JOB_LABEL]: job.metadata.uid },
    ownerReferences: [ownerReferenceTo(job)],
  };
  await bed.create({
    apiVersion: 'kueue.x-k8s.io/v1beta1',
    kind: 'Workload',
    metadata,
    spec: { queueName: 'night' },
  });
  const conditions = [{ type: 'QuotaReserved', status: 'False', reason: 'Pending', message: 'no quota' }];
  await bed.patch(kind, 'entry', { status: { conditions } }, { subresource: 'status' });
  const message = 'Kueue holds it in queue night: no quota';
  expect(await untilWhy(bed, 'rayjob/train', 'KueuePending')).toMatchObject({
    verdict: 'waiting',
    message,
    path: [{ kind: 'RayJob' }, { kind: 'Workload', state: 'Pending' }],
  });
  const { stdout } = await muster('status', '--kubeconfig', inject('kubeconfig'), '-n', bed.namespace);
  expect(stdout).toContain(message);
});
