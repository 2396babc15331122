import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { servingBed } from '../support/model-serving-bed.ts';
import { namesOf, uidsOf } from '../support/model-serving.ts';
import { onSandboxRay } from '../support/ray-image.ts';
import { readManifests } from '../support/upstream.ts';

const [example, engine] = readManifests(join(import.meta.dirname, '../../examples/model-serving.yaml'));
const PODS_PER_GROUP = 4;

/** The example's spec on the sandbox's image, with `changes` made to the container of the decode entry pod. */
function specWith(changes = {}) {
  const spec = onSandboxRay(example.spec);
  Object.assign(spec.template.roles[1].entryTemplate.spec.containers[0], changes);
  return spec;
}

test.runIf(inject('realPods'))(
  'the example starts, halts on a broken template, is repaired, and scales',
  async () => {
    const bed = await servingBed({ name: 'chat' });
    await bed.create(engine);
    await bed.create({ ...example, spec: specWith() });
    await bed.untilAvailable(2);
    for (const instance of ['chat-0-prefill-0', 'chat-0-decode-0', 'chat-1-prefill-0', 'chat-1-decode-0']) {
      expect(await bed.podLog(`${instance}-1`)).toBe(
        `joined ${instance}-0 at ${instance}-0.${bed.namespace}\n`,
      );
    }

    const firstGroup = async () => uidsOf(await bed.list(pods, 'modelserving.volcano.sh/group-name=chat-0'));
    const untouched = await firstGroup();
    const readyCounts = await bed.watchReadyGroups(PODS_PER_GROUP);
    await bed.edit(specWith({ command: ['sh', '-c', 'exit 3'] }));
    expect((await bed.untilStalled()).message).toMatch(/pod chat-1-decode-0-0 .* code 3/);
    expect(await bed.status()).toMatchObject({ replicas: 2, availableReplicas: 1, updatedReplicas: 1 });
    expect(await firstGroup()).toEqual(untouched);

    await bed.edit(specWith({ env: [{ name: 'MODEL', value: 'second' }] }));
    await bed.untilAvailable(2);
    expect(await bed.kubectl('exec', 'chat-0-decode-0-0', '--', 'printenv', 'MODEL')).toBe('second\n');
    expect(Math.min(...readyCounts)).toBe(1);

    await bed.kubectl('scale', 'modelserving/chat', '--replicas=3');
    const { labelSelector } = await bed.untilAvailable(3);
    expect(namesOf(await bed.list(pods, labelSelector))).toEqual(
      [0, 1, 2].map((n) => `chat-${n}-prefill-0-0`),
    );
    await bed.kubectl('scale', 'modelserving/chat', '--replicas=1');
    await bed.untilAvailable(1);
    expect(await bed.list(pods)).toHaveLength(PODS_PER_GROUP);
  },
);
