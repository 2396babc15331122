import { isDnsSubdomain } from '../../api/names.ts';
import { checkedSetting, flagText, type Settings } from '../../common/family.ts';
import { coscheduling } from '../../common/gang/coscheduling.ts';
import { gangSchedulerFor } from '../../common/gang/flags.ts';
import { defaultScheduler, type GangScheduler } from '../../common/gang/scheduler.ts';
import { volcano } from '../../common/gang/volcano.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Version } from './api.ts';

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

/** To the MPI operators, any name but Volcano's is that of a scheduler with the coscheduling plugin. */
function schedulerCalled(flag: string, name: string | undefined): GangScheduler | undefined {
  if (name === undefined) return undefined;
  if (name.toLowerCase() === volcano.name) return volcano;
  return { ...coscheduling, schedulerName: checkedSetting(flag, name, isDnsSubdomain, "a scheduler's name") };
}

/** Each operator's flag is for its own version, and for the other too unless that has one. */
function schedulersOf(settings: Settings): MpiSettings['schedulers'] {
  const { gangSchedulerName, gangScheduling, batchScheduler } = settings.flags;
  const v1 = schedulerCalled('--gang-scheduler-name', flagText(gangSchedulerName));
  const v2beta1 = schedulerCalled('--gang-scheduling', flagText(gangScheduling));
  if ((v1 ?? v2beta1) && /(^|,)\s*mpi=/.test(flagText(batchScheduler) ?? '')) {
    const flag = v1 ? '--gang-scheduler-name' : '--gang-scheduling';
    throw new UserError(`${flag} and --batch-scheduler mpi=… both choose for MPIJob; use one`);
  }
  const general = gangSchedulerFor('mpi', settings);
  return { v1: v1 ?? v2beta1 ?? general, v2beta1: v2beta1 ?? v1 ?? general };
}

export function mpiSettings(settings: Settings): MpiSettings {
  const clusterDomain = flagText(settings.flags.clusterDomain);
  const isDnsName = (name: string) => isDnsSubdomain(name.replace(/\.$/, ''));
  return {
    kubectlDeliveryImage:
      flagText(settings.flags.mpiKubectlDeliveryImage) ?? DEFAULT_MPI_SETTINGS.kubectlDeliveryImage,
    clusterDomain:
      clusterDomain && checkedSetting('--cluster-domain', clusterDomain, isDnsName, 'a DNS name'),
    schedulers: schedulersOf(settings),
  };
}
