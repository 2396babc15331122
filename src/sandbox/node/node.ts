import { mkdir, statfs, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isTrue } from '../../api/conditions.ts';
import { nodes } from '../../api/core-kinds.ts';
import { API_SERVICE_ADDRESS, NODE_ADDRESS, NODE_NAME, POD_RANGE } from '../addresses.ts';
import { fetchNodePrograms } from '../conda.ts';
import { flags, type SandboxContext } from '../daemons.ts';
import { buildImages } from '../image/build.ts';
import { type Argv, requirePrograms, run, shell, succeeds } from '../programs.ts';
import type { Progress } from '../progress.ts';
import { fetchRuntime, type Runtime } from '../runtime.ts';
import { CNI_CONFIG, CONTAINERD_SOCKET, containerdConfig, corefile, kubeletConfig } from './config.ts';

// ext4, XFS and Btrfs. On any other, such as a container's overlay or NFS, pods write to memory instead.
const HOLDS_OVERLAYS = new Set([0xef53, 0x58465342, 0x9123683e]);

interface NodeParts {
  bin: string;
  runtime: Runtime;
  /** The template for containerd's folder. */
  images: string;
}

export function requireNodePrograms(): void {
  requirePrograms({ unshare: 'util-linux', nsenter: 'util-linux', mount: 'mount', tar: 'tar' });
}

export async function fetchNode(kubectl: string, progress: Progress, rayVersion: string): Promise<NodeParts> {
  const runtime = await fetchRuntime(progress);
  const bin = await fetchNodePrograms(progress);
  return { bin, runtime, images: await buildImages(kubectl, runtime, progress, rayVersion) };
}

/** `onNode` runs a command there, with the runtime's programs at hand. Returns once the node can run pods. */
export async function startNode(
  context: SandboxContext,
  onNode: Argv,
  { bin, runtime, images }: NodeParts,
): Promise<void> {
  const { dir, credentials, daemons, client } = context;
  const save = async (name: string, content: string | object) => {
    await writeFile(join(dir, name), typeof content === 'string' ? content : JSON.stringify(content));
    return join(dir, name);
  };

  await mkdir(join(dir, 'cni'));
  await save('cni/sandbox.conflist', CNI_CONFIG);
  const root = HOLDS_OVERLAYS.has((await statfs(dir)).type) ? join(dir, 'containerd') : '/var/lib/containerd';
  await run([...onNode, 'cp', '--archive', images, root]);
  const config = await save('containerd.toml', containerdConfig(runtime.cniPlugins, join(dir, 'cni')));
  daemons.start('containerd', [...onNode, 'containerd', ...flags({ config, root })]);

  await credentials.kubeconfig('coredns');
  const dns = await save('Corefile', corefile('coredns.kubeconfig'));
  daemons.start('coredns', [...context.inNetwork, join(bin, 'coredns'), '-conf', dns]);

  const proxy = flags({
    kubeconfig: await credentials.kubeconfig('kube-proxy'),
    'hostname-override': NODE_NAME,
    'cluster-cidr': POD_RANGE,
    'iptables-min-sync-period': '0s',
    // Zero leaves each of these alone: the size of the conntrack table is the whole machine's.
    'conntrack-max-per-core': 0,
    'conntrack-tcp-timeout-established': '0s',
    'conntrack-tcp-timeout-close-wait': '0s',
    'oom-score-adj': 0,
  });

  const serving = await credentials.certificate('kubelet', [NODE_ADDRESS]);
  const kubelet = flags({
    config: await save('kubelet.json', kubeletConfig(credentials.caFile, serving)),
    kubeconfig: await credentials.kubeconfig('kubelet'),
    'hostname-override': NODE_NAME,
    'node-ip': NODE_ADDRESS,
  });
  await daemons.waitFor('containerd', () => succeeds([...onNode, 'test', '-S', CONTAINERD_SOCKET]));
  daemons.start('kubelet', [...onNode, join(bin, 'kubelet'), ...kubelet]);
  await daemons.waitFor('the node to be ready', async () =>
    isTrue((await client.get(nodes, { name: NODE_NAME }))?.status?.conditions, 'Ready'),
  );

  // Started before its Node exists, kube-proxy would back off for seconds.
  daemons.start('kube-proxy', [...onNode, join(bin, 'kube-proxy'), ...proxy]);
  await daemons.waitFor('kube-proxy', () =>
    succeeds([...onNode, ...shell('iptables-save -t nat | grep -qF "$1"', `${API_SERVICE_ADDRESS}/32`)]),
  );
}
