// Operators in other tests run outside the cluster and so have this right, whatever the chart grants.
import { expect, test } from 'vitest';
import { rendered } from '../../support/chart.ts';

test.for([false, true])(
  'pods/proxy is granted as useKubernetesProxy says: %s',
  async (useKubernetesProxy) => {
    const objects = await rendered({ controllers: { gpupool: true }, useKubernetesProxy });
    const resources = objects.flatMap(({ rules = [] }) => rules.flatMap((rule) => rule.resources));
    expect(resources.includes('pods/proxy')).toBe(useKubernetesProxy);
  },
);
