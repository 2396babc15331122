import { nodes } from '../api/core-kinds.ts';
import { connect } from '../kube/client.ts';

/** Has each node claim GPUs, so that pods which ask for them are scheduled. The pods get no device. */
export async function claimGpus(kubeconfig: string, count: number): Promise<void> {
  const client = connect({ kubeconfig });
  const gpus = { 'nvidia.com/gpu': String(count) };
  try {
    for (const { metadata } of await client.list(nodes))
      await client.patch(
        nodes,
        metadata,
        { status: { capacity: gpus, allocatable: gpus } },
        { subresource: 'status' },
      );
  } finally {
    client.close();
  }
}
