import { expect, test } from 'vitest';
import { controllerRevisions, pods, services } from '../../../src/api/core-kinds.ts';
import { isOwnedBy } from '../../../src/api/objects.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { until } from '../../support/cluster.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { byGroup, imageOf, role, uidsOf } from '../../support/model-serving.ts';
import { untilWhy } from '../../support/why.ts';

// Go writes `&` and `>` as escapes, and the API server compares a revision's data byte for byte.
const on = (image) => [
  role('decode', { image, container: { command: ['sh', '-c', 'fetch && serve >log'] } }),
];

/** Stores a revision again as Muster 0.1 wrote it, with unsorted keys and no escapes. */
async function storeAsReleased(bed, { metadata: { name, namespace, labels, ownerReferences }, data }) {
  const roles = data.data.map(({ name, ...rest }) => ({ name, ...rest }));
  const body = JSON.stringify({
    metadata: { name, labels, ownerReferences },
    revision: 1,
    data: { data: roles },
  });
  await bed.delete(controllerRevisions, name);
  await bed.client.text({ method: 'POST', path: pathOf(controllerRevisions, { namespace }), body });
}

test('an orphaning delete at a partition ends, and the same manifest adopts what was left', async () => {
  const bed = await servingBed();
  await bed.serve({ replicas: 2, roles: on('v1') });
  await bed.untilAvailable(2);
  await bed.operator.stop();
  await storeAsReleased(bed, (await bed.list(controllerRevisions))[0]);
  await bed.startOperator();
  await bed.edit({ template: { roles: on('v2') }, ...byGroup({ partition: 1 }) });
  const { text } = await untilWhy(bed, 'modelserving/llm', 'WaitingAtPartition');
  expect(text).toContain('waits at partition 1, which keeps llm-0');
  const before = uidsOf(await bed.list(pods));

  await bed.kubectl('delete', 'modelserving/llm', '--cascade=orphan', '--timeout=60s');
  const { metadata } = await bed.serve({ replicas: 2, roles: on('v2'), ...byGroup({ partition: 1 }) });
  await untilWhy(bed, 'modelserving/llm', 'WaitingAtPartition');
  const children = await Promise.all([pods, services, controllerRevisions].map((kind) => bed.list(kind)));
  expect(children.map((all) => all.filter((each) => isOwnedBy(each, metadata)).length)).toEqual([4, 2, 2]);
  expect(uidsOf(children[0])).toEqual(before);

  await bed.delete(pods, 'llm-0-decode-0-0', { gracePeriodSeconds: 0 });
  expect(imageOf(await until(() => bed.get(pods, 'llm-0-decode-0-0')))).toBe('v1');

  const { spec } = await bed.patch(services, 'llm-1-decode-0-0', { spec: { selector: { app: 'other' } } });
  const { app: _added, ...selector } = spec.selector;
  await until(async () => {
    expect((await bed.get(services, 'llm-1-decode-0-0')).spec.selector).toEqual(selector);
    return true;
  });
});
