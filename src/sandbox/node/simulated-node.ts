import type { Node } from '../../api/core-kinds.ts';
import type { Draft, Labels } from '../../api/objects.ts';
import { timestamp } from '../../lib/time.ts';

const ROOMY = { cpu: '10000', memory: '100Ti', 'ephemeral-storage': '100Ti', pods: '10000' };

interface NodeDetails {
  labels?: Labels;
  /** Added to, or in place of, the large defaults. */
  capacity?: Record<string, string>;
}

/** A Node that is ready from the moment it is created. The stand-in kubelet looks after its pods. */
export function simulatedNode(
  name: string,
  { labels, capacity }: NodeDetails = {},
): Draft<Node> & Pick<Node, 'status'> {
  const resources = { ...ROOMY, ...capacity };
  const now = timestamp(Date.now());
  return {
    metadata: {
      name,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': 'amd64',
        ...labels,
      },
    },
    status: {
      capacity: resources,
      allocatable: resources,
      // With no IP address to try, a request for a pod's log fails at once.
      addresses: [{ type: 'Hostname', address: name }],
      conditions: [
        {
          type: 'Ready',
          status: 'True',
          reason: 'Simulated',
          message: 'This node is simulated: its pods are marked as running, and nothing runs.',
          lastHeartbeatTime: now,
          lastTransitionTime: now,
        },
      ],
    },
  };
}
