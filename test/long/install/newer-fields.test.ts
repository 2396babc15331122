import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testBed } from '../../support/cluster.ts';
import { folderWith } from '../../support/files.ts';
import { reviewed } from '../../support/inspect.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayJob } from '../../support/ray-job.ts';

const newer = { fromTheFuture: true };
const job = rayJob({}, { namespace: undefined });
Object.assign(job.spec.rayClusterSpec.headGroupSpec.template.spec, newer);

test.each([
  job,
  mpiJob('v2beta1', { worker: { container: newer } }),
  modelServing({
    metadata: { namespace: undefined },
    roles: [role('decode', { podSpec: newer, workers: 0 })],
  }),
])('a pod field that the CRD of $kind lacks is refused, or else warned of by name', async (manifest) => {
  const bed = await testBed({ operator: false });
  const apply = (...flags) =>
    bed.kubectl(
      'apply',
      `--filename=${join(folderWith({ manifest }), 'manifest')}`,
      '--dry-run=server',
      ...flags,
    );
  await expect(apply()).rejects.toThrow(/unknown field .*fromTheFuture/);
  await expect(apply('--server-side', '--validate=false')).rejects.toThrow(
    /fromTheFuture: field not declared/,
  );
  // What a client gets that does not ask for validation.
  await expect(apply('--validate=warn', '--warnings-as-errors')).rejects.toThrow(
    /Warning: unknown field .*fromTheFuture/,
  );
  expect((await reviewed([manifest])).problems).toMatchObject([
    { severity: 'error', field: expect.stringContaining('fromTheFuture') },
  ]);
});
