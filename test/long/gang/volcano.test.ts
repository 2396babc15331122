import { expect, test } from 'vitest';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { testBed, until } from '../../support/cluster.ts';
import { finish, untilWhole } from '../../support/gang-bed.ts';
import { GANG_SIZE, membersOf, WORKLOADS } from '../../support/gang-workloads.ts';
import { useGpuNodes } from '../../support/peer.ts';
import { describeWithVolcano, useVolcano } from '../../support/volcano.ts';

const NAMES = ['one', 'two'];
/** With the scheduler's own words after the colon. */
const REFUSED = /volcano has not placed PodGroup [\w-]+: /;
const flags = { batchScheduler: 'volcano' };

const placed = async (bed, name) => (await membersOf(bed, name)).filter(({ spec }) => spec.nodeName);
const untilItSays = (bed, { kind }, name, words) =>
  until(async () => words.test(JSON.stringify((await bed.get(kind, name)).status)));

/** Both are waiting when the nodes come, which is when a scheduler without gangs gives some to each. */
async function expectOneAfterTheOther(bed, workload) {
  for (const name of NAMES) await bed.create(workload.manifest(name));
  for (const name of NAMES) await untilItSays(bed, workload, name, REFUSED);
  await useGpuNodes(2, 2);

  const first = await until(async () => {
    for (const name of NAMES) if ((await placed(bed, name)).length === GANG_SIZE) return name;
    return undefined;
  });
  const second = NAMES.find((name) => name !== first);
  await untilWhole(bed, workload, first);
  await untilItSays(bed, workload, second, REFUSED);
  // A pod never leaves its node, so none of these has had one.
  expect(await placed(bed, second)).toEqual([]);

  await finish(bed, workload, first);
  await untilWhole(bed, workload, second);
  await until(async () => (await bed.list(volcanoPodGroups)).length === 1);
  await until(async () => (await membersOf(bed, first)).length === 0);
}

describeWithVolcano("Volcano's real scheduler", () => {
  test.for(WORKLOADS)(
    'runs two of $title that each need 3 of 4 GPUs one after the other',
    async (workload) => {
      await useVolcano();
      await expectOneAfterTheOther(await testBed({ flags }), workload);
    },
  );

  test('does not deadlock a launcher that waits for ready workers, once its missing queue exists', async () => {
    const { addQueue } = await useVolcano();
    await useGpuNodes(2, 2);
    const bed = await testBed({ flags });
    const workload = WORKLOADS.at(-1);
    const job = workload.manifest('late');
    job.spec.launcherCreationPolicy = 'WaitForWorkersReady';
    job.spec.runPolicy.schedulingPolicy = { queue: 'research' };
    await bed.create(job);
    await untilItSays(bed, workload, 'late', /queue research exists and is open/);
    await bed.expectQuiet();

    await addQueue('research');
    const members = await untilWhole(bed, workload, 'late');
    expect(members.map(({ spec }) => spec.schedulerName)).toEqual(Array(GANG_SIZE).fill('volcano'));
  });
});
