// The edits that Kueue makes, made by the test. test/long/gang/kueue.test.ts has the real one make them.
import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { testBed, until, untilIdle } from '../../support/cluster.ts';
import { untilStopped, untilWhole } from '../../support/gang-bed.ts';
import { GANG_SIZE, membersOf, WORKLOADS } from '../../support/gang-workloads.ts';

const NAME = 'queued';
const GATES = [{ name: 'kueue.x-k8s.io/topology' }];

/** Without GPUs, which the shared nodes lack. With `admission` it is unsuspended, and that is merged into its templates. */
function specOf(workload, admission?) {
  const manifest = workload.manifest(NAME);
  workload.suspension(manifest).suspend = !admission;
  for (const template of workload.templates(manifest)) {
    delete template.spec.containers[0].resources;
    Object.assign(template.spec, admission?.spec);
    Object.assign(template.metadata.labels, admission?.labels);
    template.metadata.annotations = admission?.annotations;
  }
  return manifest;
}

const admission = (key, value, more = {}) => ({
  labels: { [`admitted-by-${value}`]: 'true' },
  annotations: { 'kueue.x-k8s.io/workload': value },
  spec: { nodeSelector: { [key]: value }, tolerations: [{ key: value, operator: 'Exists' }], ...more },
});

function expectAdmittedAs(members, { labels, annotations, spec }) {
  for (const pod of members) {
    expect(Object.keys(pod.metadata.labels).filter((key) => key.startsWith('admitted'))).toEqual(
      Object.keys(labels),
    );
    expect(pod.metadata.annotations).toMatchObject(annotations);
    expect(pod.spec.nodeSelector).toEqual(spec.nodeSelector);
    expect(pod.spec.tolerations.filter(({ key }) => !key.includes('/'))).toEqual(spec.tolerations);
    expect(pod.spec.schedulingGates).toEqual(spec.schedulingGates);
  }
}

test.for(WORKLOADS)(
  '$title has no pods until admitted, and each admission reaches all of them',
  async (workload) => {
    const bed = await testBed();
    const become = (admitted?) =>
      bed.patch(
        workload.kind,
        NAME,
        Object.entries(specOf(workload, admitted).spec).map(([key, value]) => ({
          op: 'add',
          path: `/spec/${key}`,
          value,
        })),
        { type: 'json' },
      );
    await bed.create(specOf(workload));
    await until(async () => /"suspended"/i.test(JSON.stringify((await bed.get(workload.kind, NAME)).status)));
    await untilIdle(bed.operator);
    expect(await bed.list(pods)).toEqual([]);

    const first = admission('kubernetes.io/os', 'linux', { schedulingGates: GATES });
    await become(first);
    await until(async () => (await membersOf(bed, NAME)).length === GANG_SIZE);
    const gated = await membersOf(bed, NAME);
    expectAdmittedAs(gated, first);
    for (const { metadata } of gated)
      await bed.patch(pods, metadata.name, { spec: { schedulingGates: null } });
    await untilWhole(bed, workload, NAME);

    await become();
    await untilStopped(bed, workload, NAME);

    const second = admission('kubernetes.io/arch', 'amd64');
    await become(second);
    expectAdmittedAs(await untilWhole(bed, workload, NAME), second);
  },
);
