import { isDnsSubdomain } from '../../api/names.ts';
import { checkedSetting, type Family, flagText, type Settings } from '../../common/family.ts';
import { warnsOfIgnoredEdits } from '../../common/finished-edits.ts';
import { coscheduling } from '../../common/gang/coscheduling.ts';
import { GANG_FLAGS, gangSchedulerFor } from '../../common/gang/flags.ts';
import { defaultScheduler, type GangScheduler } from '../../common/gang/scheduler.ts';
import { volcano } from '../../common/gang/volcano.ts';
import { withBadNodes } from '../../common/recovery/bad-nodes.ts';
import {
  DEFAULT_RECOVERY,
  RECOVERY_FLAGS,
  type RecoverySettings,
  recoverySettings,
} from '../../common/recovery/settings.ts';
import { UserError } from '../../lib/user-error.ts';
import { mpiJobDefinition, type Version } from './api.ts';
import { mpiJobController } from './controller.ts';
import { mpiDrainRules } from './drain.ts';

export interface MpiSettings {
  schedulers: Readonly<Record<Version, GangScheduler>>;
  kubectlDeliveryImage: string;
  /** Appended to the host names of v2beta1 jobs. Without it they end in `.svc`. */
  clusterDomain?: string;
  recovery: RecoverySettings;
}

export const DEFAULT_MPI_SETTINGS: MpiSettings = {
  schedulers: { v1: defaultScheduler, v2beta1: defaultScheduler },
  kubectlDeliveryImage: 'kubeflow/kubectl-delivery:latest',
  recovery: DEFAULT_RECOVERY,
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

function mpiSettings(settings: Settings): MpiSettings {
  const clusterDomain = flagText(settings.flags.clusterDomain);
  const isDnsName = (name: string) => isDnsSubdomain(name.replace(/\.$/, ''));
  return {
    kubectlDeliveryImage:
      flagText(settings.flags.mpiKubectlDeliveryImage) ?? DEFAULT_MPI_SETTINGS.kubectlDeliveryImage,
    clusterDomain:
      clusterDomain && checkedSetting('--cluster-domain', clusterDomain, isDnsName, 'a DNS name'),
    schedulers: schedulersOf(settings),
    recovery: recoverySettings(settings),
  };
}

const READ_AFTER_THE_END = [
  'spec.cleanPodPolicy',
  'spec.runPolicy.cleanPodPolicy',
  'spec.runPolicy.ttlSecondsAfterFinished',
];

export const mpiFamily: Family = {
  name: 'mpi',
  onByDefault: true,
  definitions: [mpiJobDefinition],
  predecessors: [
    { name: 'mpi-operator', lease: 'mpi-operator' },
    { name: 'training-operator', toStop: 'run it with an --enable-scheme list without mpijob' },
  ],
  flags: [
    ...GANG_FLAGS,
    ...RECOVERY_FLAGS,
    {
      usage: '--gang-scheduling <name>',
      description: 'for MPIJob alone: volcano, or the name of a coscheduling scheduler',
    },
    { usage: '--gang-scheduler-name <name>', description: "the same, in training-operator's spelling" },
    {
      usage: '--mpi-kubectl-delivery-image <image>',
      description: `gives v1 launchers their kubectl (default: ${DEFAULT_MPI_SETTINGS.kubectlDeliveryImage})`,
    },
    { usage: '--cluster-domain <domain>', description: "ends the host names of v2beta1 MPIJobs' pods" },
    // Every job is planned concurrently, so there is nothing to set.
    { usage: '--controller-threads <n>' },
  ],
  drainRules: [mpiDrainRules],
  controllers(given) {
    const settings = mpiSettings(given);
    const controller = warnsOfIgnoredEdits(mpiJobController(settings), READ_AFTER_THE_END);
    return [withBadNodes(controller, settings.recovery)];
  },
};
