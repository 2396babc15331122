import type { Family } from '../../common/family.ts';
import { GANG_FLAGS } from '../../common/gang/flags.ts';
import { mpiJobDefinition } from './api.ts';
import { mpiJobController } from './controller.ts';
import { DEFAULT_MPI_SETTINGS, mpiSettings } from './settings.ts';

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
  controllers: (settings) => [mpiJobController(mpiSettings(settings))],
};
