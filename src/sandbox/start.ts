import { randomBytes } from 'node:crypto';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { nodes } from '../api/core-kinds.ts';
import { type Address, connect } from '../kube/client.ts';
import { UserError } from '../lib/user-error.ts';
import { listenOnLoopback, NODE_ADDRESS, SIMULATED_HOST_ADDRESS } from './addresses.ts';
import { fetchControlPlane } from './conda.ts';
import { installDefinitions, restartApiServer, startApiServer, startControllers } from './control-plane.ts';
import { createCredentials } from './credentials.ts';
import { Daemons, flags, type SandboxContext } from './daemons.ts';
import { startGpuPool } from './gpu-pool.ts';
import { DEFAULT_RAY_VERSION } from './image/ray-version.ts';
import { isolate, whyNoRealPods } from './isolation.ts';
import { NEWEST_KUBERNETES } from './kubernetes-version.ts';
import { fetchNode, requireNodePrograms, startNode } from './node/node.ts';
import { openPodTunnel } from './node/pod-tunnel.ts';
import { simulatedNode } from './node/simulated-node.ts';
import { runStandInKubelet } from './node/stand-in-kubelet.ts';
import { startOperator } from './operator.ts';
import { requirePlatform } from './platform.ts';
import type { Argv } from './programs.ts';
import { type Progress, silently } from './progress.ts';
import { relayToApiServer } from './relay.ts';
import { claimWorkspace } from './workspace.ts';

export interface SandboxOptions {
  /** By default a random one, which cannot clash with another sandbox. */
  name?: string;
  /** This many simulated nodes in place of the real one. Where pods cannot run, 1 is implied. */
  simulate?: number;
  /** A minor release, such as `1.30`. The real node runs only on the default. */
  kubernetesVersion?: string;
  /** The release of Ray in the real node's image. */
  rayVersion?: string;
  /** CRDs to install. */
  definitions?: readonly { metadata: Address }[];
  /** Runs `muster run`; a list gives it further flags. */
  operator?: boolean | readonly string[];
  /** Also runs the GPUPool family, with all that it needs. */
  gpuPool?: boolean;
  /** Further flags for the API server. Relative paths are in the sandbox's folder. */
  apiServerFlags?: readonly string[];
  /** Lets the API server's proxy reach stand-ins for simulated pods, each at `loopbackOf(podIP)`. */
  podsAnswerOnLoopback?: boolean;
  progress?: Progress;
}

export interface Sandbox {
  /** Holds `logs/`, and is removed when the sandbox stops. */
  dir: string;
  kubeconfig: string;
  kubectl: string;
  realPods: boolean;
  /** The release of Ray in its image, if pods are real. */
  rayVersion?: string;
  /** Why pods are only simulated, unless that was asked for. */
  whySimulated?: string;
  /** Put before a command, runs it in the sandbox's network with the host's files. */
  inNetwork: Argv;
  /** Put before a command, runs it on the real node. */
  onNode?: Argv;
  /** Aborted, with an error as the reason, if one of its programs ends. */
  failed: AbortSignal;
  /** Kills the API server and starts it again on the same etcd. Returns once it is ready. */
  restartApiServer: () => Promise<void>;
  /** Returns once nothing is left. The same happens unasked when this process ends, however it ends. */
  stop: () => Promise<void>;
}

export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const undo: (() => unknown)[] = [];
  let stopping: Promise<void> | undefined;
  const stop = () =>
    (stopping ??= (async () => {
      for (const step of undo.toReversed()) await step();
    })());
  try {
    return { ...(await build(options, (step) => undo.push(step))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function build(options: SandboxOptions, onStop: (step: () => unknown) => void) {
  const { name = `temporary-${randomBytes(4).toString('hex')}`, progress = silently } = options;
  const { rayVersion = DEFAULT_RAY_VERSION, kubernetesVersion = NEWEST_KUBERNETES } = options;
  requirePlatform();
  const whySimulated = options.simulate === undefined ? await whyNoRealPods() : undefined;
  const simulated = options.simulate ?? (whySimulated ? 1 : undefined);
  if (simulated === undefined && kubernetesVersion !== NEWEST_KUBERNETES)
    throw new UserError(
      `real pods need Kubernetes ${NEWEST_KUBERNETES}; add --simulate 1 to run ${kubernetesVersion}`,
    );
  if (simulated === undefined) requireNodePrograms();

  const workspace = await claimWorkspace(name);
  const { dir } = workspace;
  onStop(() => workspace.remove());
  const bin = await fetchControlPlane(progress, kubernetesVersion);
  const kubectl = join(bin, 'kubectl');
  const nodeParts = simulated === undefined ? await fetchNode(kubectl, progress, rayVersion) : undefined;

  const daemons = new Daemons(dir);
  const isolation = nodeParts && (await isolate(dir, nodeParts.runtime.env));
  onStop(() => daemons.stop(() => isolation?.release()));

  const door = createServer();
  const port = await listenOnLoopback(door);
  onStop(() => door.close());
  const credentials = await createCredentials(dir, `https://127.0.0.1:${port}`, `muster-${name}`);
  const kubeconfig = await credentials.kubeconfig('admin', 'kubeconfig');
  const client = connect({ kubeconfig });
  const context: SandboxContext = {
    dir,
    port,
    credentials,
    client,
    daemons,
    inNetwork: isolation?.inNetwork ?? [],
  };
  const standIn = new AbortController();
  onStop(() => {
    standIn.abort();
    client.close();
  });

  await progress('Starting the control plane', async () => {
    let network: string[];
    if (isolation) {
      await relayToApiServer(context, door);
      network = flags({
        'advertise-address': NODE_ADDRESS,
        // For the policy that has pods use loaded images.
        'feature-gates': 'MutatingAdmissionPolicy=true',
        'runtime-config': 'admissionregistration.k8s.io/v1beta1=true',
      });
    } else {
      const tunnel = await openPodTunnel(dir, options.podsAnswerOnLoopback ?? false);
      onStop(() => tunnel.close());
      door.close();
      network = flags({
        'bind-address': '127.0.0.1',
        'advertise-address': SIMULATED_HOST_ADDRESS,
        'egress-selector-config-file': tunnel.configFile,
      });
    }
    await startApiServer(context, { bin, apiServerFlags: [...network, ...(options.apiServerFlags ?? [])] });
    await installDefinitions(context, options.definitions ?? []);
    for (let index = 1; index <= (simulated ?? 0); index++) {
      await client.create(nodes, simulatedNode(`simulated-${index}`));
    }
    await startControllers(context, bin);
  });
  void runStandInKubelet(client, standIn.signal);

  if (isolation) await progress('Starting the node', () => startNode(context, isolation.onNode, nodeParts));
  const { operator } = options;
  if (operator)
    await progress('Starting the operator', () => startOperator(context, operator === true ? [] : operator));
  if (options.gpuPool) await progress('Setting up for GPUPools', () => startGpuPool(context, standIn.signal));

  return {
    dir,
    kubeconfig,
    kubectl,
    realPods: isolation !== undefined,
    rayVersion: isolation && rayVersion,
    whySimulated,
    inNetwork: context.inNetwork,
    onNode: isolation?.onNode,
    failed: daemons.failed,
    restartApiServer: () => restartApiServer(context),
  };
}
