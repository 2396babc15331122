import { expect, test } from 'vitest';
import { effectiveRequests } from '../../../src/common/pods/requests.ts';
import { formatAmounts } from '../../../src/lib/quantity.ts';

const cpu = (amount, more = {}) => ({ resources: { requests: { cpu: amount } }, ...more });
const sidecar = (amount) => cpu(amount, { restartPolicy: 'Always' });

test.each([
  ['containers add up', { containers: [cpu('500m'), cpu(1)] }, { cpu: '1500m' }],
  [
    'a limit stands in for a missing request',
    { containers: [{ resources: { requests: { cpu: 1 }, limits: { cpu: 4, 'nvidia.com/gpu': 2 } } }] },
    { cpu: '1', 'nvidia.com/gpu': '2' },
  ],
  [
    'the largest init container is a floor',
    { initContainers: [cpu(3), cpu(2)], containers: [cpu(1)] },
    { cpu: '3' },
  ],
  [
    'a sidecar runs beside the containers',
    { initContainers: [sidecar(1)], containers: [cpu(1)] },
    { cpu: '2' },
  ],
  [
    'and beside later init containers only',
    { initContainers: [cpu(4), sidecar(2), cpu(3)], containers: [cpu(1)] },
    { cpu: '5' },
  ],
  [
    'a pod-level request wins, and overhead is added',
    { ...cpu(8), overhead: { cpu: '250m' }, containers: [cpu(1)] },
    { cpu: '8250m' },
  ],
])('%s', (_, spec, charged) => {
  expect(formatAmounts(effectiveRequests(spec))).toEqual(charged);
});
