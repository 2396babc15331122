import { expect, test } from 'vitest';
import { CONTESTS, TIMEOUTS } from '../../support/gang-contests.ts';
import { useGpuNodes } from '../../support/peer.ts';
import { SCHEDULERS } from '../../support/schedulers.ts';

/** All at once, and each to its end, so that one failure hides no other. */
async function expectAllToPass(contests, scheduler) {
  await scheduler.use();
  // No pod may run here. It makes the cluster's total enough, so that only the gang's minimum holds pods back.
  await useGpuNodes(1, 1000);
  const failures = await Promise.all(
    Object.entries(contests).map(([title, contest]) =>
      contest(scheduler).then(
        () => [],
        (error) => `${title}: ${error.stack}`,
      ),
    ),
  );
  expect(failures.flat()).toEqual([]);
}

for (const [name, scheduler] of Object.entries(SCHEDULERS)) {
  scheduler.describe(`under ${name}`, () => {
    test('two gangs that do not both fit run in turn and never in part, before and after a retry', () =>
      expectAllToPass(CONTESTS, scheduler));
  });
}

SCHEDULERS.YuniKorn.describe("under YuniKorn's timeout", () => {
  test('a gang whose time is up waits again, and then runs', () =>
    expectAllToPass(TIMEOUTS, SCHEDULERS.YuniKorn));
});

test("Kubernetes' own scheduler runs part of an upgrade's cluster, and the contest sees that", async () => {
  await expect(CONTESTS.RayService({})).rejects.toThrow('pods of two that have nodes');
});
