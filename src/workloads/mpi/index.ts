import { Option } from 'commander';
import { isDnsSubdomain } from '../../api/names.ts';
import type { Family, Settings } from '../../common/family.ts';
import { coscheduling } from '../../common/gang/coscheduling.ts';
import { gangOptions, gangSchedulerFor } from '../../common/gang/flags.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { volcano } from '../../common/gang/volcano.ts';
import { UserError } from '../../lib/user-error.ts';
import { mpiJobController } from './controller.ts';
import { mpiJobDefinition } from './resource.ts';
import { DEFAULT_MPI_SETTINGS, type MpiSettings } from './settings.ts';

const textOf = (flag: unknown) => (typeof flag === 'string' && flag.trim()) || undefined;

/** To the MPI operators, any name but Volcano's is that of a scheduler with the coscheduling plugin. */
function schedulerCalled(flag: string, name: string | undefined): GangScheduler | undefined {
  if (name === undefined) return undefined;
  if (name.toLowerCase() === volcano.name) return volcano;
  if (!isDnsSubdomain(name)) throw new UserError(`${flag}: "${name}" is not a scheduler's name`);
  return { ...coscheduling, schedulerName: name };
}

/** Each operator's flag is for its own version, and for the other too unless that has one. */
async function schedulersOf(settings: Settings): Promise<MpiSettings['schedulers']> {
  const { gangSchedulerName, gangScheduling, batchScheduler } = settings.flags;
  const v1 = schedulerCalled('--gang-scheduler-name', textOf(gangSchedulerName));
  const v2beta1 = schedulerCalled('--gang-scheduling', textOf(gangScheduling));
  if ((v1 ?? v2beta1) && /(^|,)\s*mpi=/.test(textOf(batchScheduler) ?? '')) {
    const flag = v1 ? '--gang-scheduler-name' : '--gang-scheduling';
    throw new UserError(`${flag} and --batch-scheduler mpi=… both choose for MPIJob; use one`);
  }
  const general = await gangSchedulerFor('mpi', settings);
  return { v1: v1 ?? v2beta1 ?? general, v2beta1: v2beta1 ?? v1 ?? general };
}

async function mpiSettings(settings: Settings): Promise<MpiSettings> {
  const clusterDomain = textOf(settings.flags.clusterDomain);
  if (clusterDomain && !isDnsSubdomain(clusterDomain.replace(/\.$/, '')))
    throw new UserError(`--cluster-domain: "${clusterDomain}" is not a DNS name`);
  return {
    schedulers: await schedulersOf(settings),
    kubectlDeliveryImage:
      textOf(settings.flags.mpiKubectlDeliveryImage) ?? DEFAULT_MPI_SETTINGS.kubectlDeliveryImage,
    clusterDomain,
  };
}

export const mpiFamily: Family = {
  name: 'mpi',
  onByDefault: true,
  definitions: [mpiJobDefinition],
  options: () => [
    ...gangOptions(),
    new Option(
      '--gang-scheduling <name>',
      'for MPIJob alone: volcano, or the name of a coscheduling scheduler',
    ),
    new Option('--gang-scheduler-name <name>', "the same, in training-operator's spelling"),
    new Option(
      '--mpi-kubectl-delivery-image <image>',
      `gives v1 launchers their kubectl (default: ${DEFAULT_MPI_SETTINGS.kubectlDeliveryImage})`,
    ),
    new Option('--cluster-domain <domain>', "ends the host names of v2beta1 MPIJobs' pods"),
    // Every job is planned concurrently, so there is nothing to set.
    new Option('--controller-threads <n>').hideHelp(),
  ],
  controllers: async (settings) => [mpiJobController(await mpiSettings(settings))],
};
