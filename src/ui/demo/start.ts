// A sandbox with simulated GPUs, and workloads that are healthy, stuck, suspended and finished.
import { setTimeout as sleep } from 'node:timers/promises';
import { namespaces, nodes, pods, serviceAccounts } from '../../api/core-kinds.ts';
import { type Client, connect } from '../../kube/client.ts';
import { MINUTE } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { customResourceDefinitions, FAMILIES } from '../../operator/families.ts';
import type { Progress } from '../../sandbox/progress.ts';
import { type Sandbox, startSandbox } from '../../sandbox/start.ts';
import { playScripts } from './scripts.ts';
import { DEMO_BATCHES, demoNodes } from './workloads.ts';

async function until(what: string, isSo: () => Promise<unknown>): Promise<void> {
  const deadline = performance.now() + 3 * MINUTE;
  while (!(await isSo())) {
    if (performance.now() > deadline) throw new UserError(`gave up waiting for ${what}`);
    await sleep(200);
  }
}

async function areWorkloadsPlaced(client: Client): Promise<boolean> {
  const all = await client.list(pods);
  const has = (prefix: string, count: number) =>
    all.filter(({ metadata, spec }) => metadata.name.startsWith(prefix) && spec.nodeName).length >= count;
  return has('llama-finetune-worker', 2) && has('chat', 3);
}

async function populate(client: Client): Promise<void> {
  const kinds = FAMILIES.flatMap(({ definitions }) => definitions.map(({ kind }) => kind));
  for (const node of demoNodes()) await client.create(nodes, node);
  for (const namespace of new Set(DEMO_BATCHES.flat().flatMap(({ metadata }) => metadata.namespace ?? []))) {
    await client.create(namespaces, { metadata: { name: namespace } });
    await until(`namespace ${namespace}`, () => client.get(serviceAccounts, { namespace, name: 'default' }));
  }
  for (const [index, batch] of DEMO_BATCHES.entries()) {
    if (index > 0) await until('the first pods', () => areWorkloadsPlaced(client));
    for (const manifest of batch) {
      const { name = '', namespace } = manifest.metadata;
      const version = manifest.apiVersion.split('/').at(-1) ?? '';
      for (const kind of kinds.filter((each) => each.kind === manifest.kind))
        await client.apply({ ...kind, version }, { ...manifest, metadata: { name, namespace } });
    }
  }
}

/** If this throws, or the process ends, the sandbox is removed. */
export async function startDemo(progress: Progress): Promise<Sandbox> {
  const definitions = customResourceDefinitions();
  const sandbox = await startSandbox({ simulate: 0, definitions, operator: true, progress });
  const client = connect({ kubeconfig: sandbox.kubeconfig });
  const ended = new AbortController();
  const stop = () => {
    ended.abort();
    client.close();
    return sandbox.stop();
  };
  try {
    void playScripts(client, ended.signal);
    await progress('Creating nodes and workloads', () => populate(client));
    return { ...sandbox, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
