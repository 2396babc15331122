import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { until } from '../../support/cluster.ts';
import { installCrd, removeCrd, useCrds } from '../../support/crds.ts';
import { kthenaGroup, kthenaRevision, kthenaStatus } from '../../support/kthena.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { imageOf, namesOf, role, uidsOf } from '../../support/model-serving.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

describeWithUpstream("on Kthena's and Volcano's CRDs", () => {
  test('groups are taken over, checked without a webhook, and ganged while the PodGroup CRD comes and goes', async () => {
    const podGroupCrd = upstreamCrd('scheduling.volcano.sh_podgroups');
    await useCrds(upstreamCrd('workload.serving.volcano.sh_modelservings'), podGroupCrd);
    const bed = await servingBed({ operator: false, timing: { watch: { discoverEvery: 100 } } });
    const roles = [role('decode', { container: { ports: [{ containerPort: 8000 }] } })];
    const serving = await bed.serve({ replicas: 2, roles });
    const left = [
      kthenaRevision(serving, 'theirs', roles),
      ...[2, 3].flatMap((n) => kthenaGroup(serving, n, 'theirs', roles)),
    ];
    await Promise.all(left.map((child) => bed.create(child)));
    await bed.patch(
      modelServings,
      'llm',
      { status: kthenaStatus(serving, 'theirs') },
      { subresource: 'status' },
    );
    const before = uidsOf(await bed.list(pods));

    await bed.startOperator();
    expect(await bed.untilAvailable(2)).toMatchObject({ updateRevision: 'theirs' });
    await bed.edit({ template: { roles: [role('Decode')] } });
    expect((await bed.untilStalled()).message).toContain('spec.template.roles[0].name');
    await bed.edit({ template: { roles } });
    await bed.untilAvailable(2);
    expect(uidsOf(await bed.list(pods))).toEqual(before);
    await bed.edit({ template: { roles: [role('decode', { image: 'v2' })] } });
    await bed.untilAvailable(2);
    expect((await bed.list(pods)).map(imageOf)).toEqual(Array(4).fill('v2'));

    // No scheduler of this name runs here, so the third group waits.
    await removeCrd(bed.client, podGroupCrd.metadata.name);
    const networkTopology = {
      groupPolicy: { highestTierAllowed: 2 },
      rolePolicy: { highestTierName: 'rack' },
    };
    await bed.edit({ replicas: 3, schedulerName: 'volcano', template: { networkTopology } });
    await until(async () => (await bed.untilStalled()).reason === 'GangSchedulerMissing');
    const running = uidsOf(await bed.list(pods));
    await installCrd(bed.client, podGroupCrd);
    const specOfThird = async () => (await bed.get(volcanoPodGroups, 'llm-2'))?.spec;
    await until(async () => (await specOfThird())?.subGroupPolicy);
    expect(await specOfThird()).toMatchObject({
      minMember: 2,
      queue: 'default',
      subGroupPolicy: [{ subGroupSize: 2, networkTopology: { highestTierName: 'rack' } }],
    });

    const queueIs = async (name) => {
      await bed.patch(modelServings, 'llm', {
        metadata: { annotations: { 'scheduling.volcano.sh/queue-name': name } },
      });
      await until(async () => (await specOfThird()).queue === (name ?? 'default'));
    };
    await queueIs('gpus');
    await queueIs(null);
    await bed.edit({ template: { networkTopology: null } });
    await until(async () => !JSON.stringify(await specOfThird()).includes('networkTopology'));
    expect(uidsOf(await bed.list(pods))).toEqual(running);

    await bed.edit({ replicas: 2 });
    await bed.untilAvailable(2);
    expect(namesOf(await bed.list(volcanoPodGroups))).toEqual(['llm-0', 'llm-1']);
    await bed.expectQuiet();
  });
});
