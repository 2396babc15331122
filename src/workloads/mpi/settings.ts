import { defaultScheduler, type GangScheduler } from '../../common/gang/scheduler.ts';
import type { Version } from './schema.ts';

export interface MpiSettings {
  schedulers: Readonly<Record<Version, GangScheduler>>;
  kubectlDeliveryImage: string;
  /** Appended to the host names of v2beta1 jobs. Without it they end in `.svc`. */
  clusterDomain?: string;
}

export const DEFAULT_MPI_SETTINGS: MpiSettings = {
  schedulers: { v1: defaultScheduler, v2beta1: defaultScheduler },
  kubectlDeliveryImage: 'kubeflow/kubectl-delivery:latest',
};
