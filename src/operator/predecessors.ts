/** An operator that Muster replaces. */
export interface Predecessor {
  name: string;
  family: string;
  /** Its Lease, where that guards nothing but this family, so that Muster can take it. */
  lease?: string;
  /** For one whose Lease Muster must leave alone, since it also runs other controllers. */
  toStop?: string;
}

export const PREDECESSORS: readonly Predecessor[] = [
  { name: 'KubeRay', family: 'ray', lease: 'ray-operator-leader' },
  { name: 'mpi-operator', family: 'mpi', lease: 'mpi-operator' },
  { name: 'training-operator', family: 'mpi', toStop: 'run it with an --enable-scheme list without mpijob' },
  { name: 'Kthena', family: 'modelserving', toStop: 'run it with --controllers=*,-modelserving' },
  { name: 'TensorFusion', family: 'gpupool', toStop: 'scale its controller to zero' },
];
