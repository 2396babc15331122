import { expect, test } from 'vitest';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { formatAmounts, parseAmounts, sumAmounts } from '../../../src/lib/quantity.ts';
import { ServingSimulation } from '../../support/model-serving-simulation.ts';
import { label } from '../../support/model-serving.ts';
import { expectRecorded } from '../../support/recorded.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

function run({ manifests }) {
  const manifest = manifests.find(({ kind }) => kind === 'ModelServing');
  const sim = new ServingSimulation();
  sim.apply({ ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } });
  sim.settle();
  return sim;
}

/** Hashes are opaque, revisions were not recorded, and Kthena's `minResources` misses what is asked for by a limit. */
function deliberate({ kind, metadata, spec }) {
  if (kind === 'Pod')
    for (const hash of ['revision', 'role-template-hash']) metadata.labels[label(hash)] &&= 'hash';
  if (kind === 'PodGroup') delete spec.minResources;
  return kind !== 'ControllerRevision';
}

describeWithUpstream("Kthena's samples", () => {
  test.for(upstreamSamples('kthena'))('$name gets the children that Kthena makes', (sample) => {
    const sim = run(sample);
    expect(sim.cause).toBeUndefined();
    const children = sim.store.all().filter(({ metadata }) => metadata.ownerReferences);
    // One sample's templates overwrite the group's label, which Kthena allows and Muster does not.
    const recorded = JSON.parse(
      JSON.stringify(sample.recorded).replaceAll('"group-0"', `"${sim.serving.metadata.name}-0"`),
    );
    expectRecorded(children, recorded, { deliberate });

    // In the recorded pods the API server has turned limits into requests.
    const [{ metadata, spec }] = sim.store.list(volcanoPodGroups);
    const isNeeded = ({ metadata: { labels } }) =>
      spec.subGroupPolicy.some(
        ({ name, minSubGroups }) =>
          labels[label('role')] === name && Number(labels[label('role-id')].split('-').at(-1)) < minSubGroups,
      );
    const requests = recorded
      .filter((child) => child.kind === 'Pod' && child.metadata.labels[label('group-name')] === metadata.name)
      .filter(isNeeded)
      .flatMap((pod) => pod.spec.containers.map(({ resources }) => parseAmounts(resources?.requests)));
    expect(spec.minResources ?? {}).toEqual(formatAmounts(sumAmounts(requests)));
  });
});
