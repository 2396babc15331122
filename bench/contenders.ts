// Who can be measured, and how each is started.
import { flags } from '../src/sandbox/daemons.ts';
import { imageCommand } from './image.ts';

/** Where each operator has its ServiceAccount and its Lease. */
export const HOME = 'kube-system';

const TUNED = { workers: 16, qps: 5000, burst: 10_000 };

export interface Peer {
  title: string;
  /** The variable that names its program. */
  variable: string;
  /** Muster's name for the same kinds. */
  family: string;
  /** Its files among the upstream CRDs. */
  crds: readonly string[];
  flags(kubeconfig: string): string[];
  tuning: string[];
  /** What it needs, and Muster in its place, to work on the sandbox's real node from outside it. */
  onRealNode?: string[];
}

export const KUBERAY: Peer = {
  title: 'KubeRay',
  variable: 'MUSTER_KUBERAY',
  family: 'ray',
  crds: ['clusters', 'jobs', 'services', 'cronjobs'].map((kind) => `ray.io_ray${kind}`),
  flags: (kubeconfig) =>
    flags({
      kubeconfig,
      'metrics-addr': '127.0.0.1:0',
      'health-probe-bind-address': '127.0.0.1:0',
      'leader-election-namespace': HOME,
    }),
  tuning: flags({ 'reconcile-concurrency': TUNED.workers, qps: TUNED.qps, burst: TUNED.burst }),
  onRealNode: ['--use-kubernetes-proxy'],
};

export const MPI_OPERATOR: Peer = {
  title: 'mpi-operator',
  variable: 'MUSTER_MPI_OPERATOR',
  family: 'mpi',
  crds: ['kubeflow.org_mpijobs.v2beta1'],
  flags: (kubeConfig) => flags({ kubeConfig, 'lock-namespace': HOME }),
  tuning: flags({
    threadiness: TUNED.workers,
    'kube-api-qps': TUNED.qps,
    'kube-api-burst': TUNED.burst,
    'controller-queue-rate-limit': TUNED.qps,
    'controller-queue-burst': TUNED.burst,
  }),
};

export const TRAINING_OPERATOR: Peer = {
  title: 'training-operator',
  variable: 'MUSTER_TRAINING_OPERATOR',
  family: 'mpi',
  crds: ['kubeflow.org_mpijobs.v1'],
  flags: (kubeconfig) =>
    flags({
      kubeconfig,
      'enable-scheme': 'mpijob',
      'metrics-bind-address': 0,
      'health-probe-bind-address': 0,
    }),
  tuning: flags({ 'controller-threads': TUNED.workers }),
  // The sandbox has a stand-in only under this name.
  onRealNode: ['--mpi-kubectl-delivery-image=kubeflow/kubectl-delivery:latest'],
};

export const KTHENA: Peer = {
  title: 'Kthena',
  variable: 'MUSTER_KTHENA',
  family: 'modelserving',
  crds: ['workload.serving.volcano.sh_modelservings'],
  flags: (kubeconfig) => flags({ kubeconfig, 'enable-webhook': false, controllers: 'modelserving' }),
  tuning: flags({ workers: TUNED.workers, 'kube-api-qps': TUNED.qps, 'kube-api-burst': TUNED.burst }),
};

export const CONTENDERS = ['muster', 'floor', 'tuned', 'defaults'] as const;
export type Contender = (typeof CONTENDERS)[number];

export const isPeer = (contender: Contender): boolean => contender === 'tuned' || contender === 'defaults';

/** The command lines that together look after the peers' kinds. The floor has none. */
export async function commandsOf(
  contender: Contender,
  peers: readonly Peer[],
  kubeconfig: string,
): Promise<string[][]> {
  if (contender === 'floor') return [];
  if (contender === 'muster') {
    const settings = flags({
      kubeconfig,
      'metrics-addr': '127.0.0.1:0',
      'health-probe-bind-address': '127.0.0.1:0',
      'leader-election-namespace': HOME,
    });
    return [[...(await imageCommand()), 'run', ...settings]];
  }
  return peers.map((peer) => [
    process.env[peer.variable] ?? '',
    ...peer.flags(kubeconfig),
    ...(contender === 'tuned' ? peer.tuning : []),
  ]);
}
