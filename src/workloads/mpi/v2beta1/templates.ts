import type { EnvVar, Labels, PodTemplate } from '../../../api/objects.ts';
import { appendEnv, defaultEnv, defaultMount, defaultVolume } from '../../../common/pods/edit.ts';
import type { Blueprint } from '../blueprint.ts';
import { LABELS, launcherName, secretName } from '../names.ts';
import { SSH_DEFAULTS } from '../schema.ts';
import {
  CONFIG_MOUNT,
  configVolume,
  envOf,
  HIDE_GPUS,
  HOSTFILE,
  runsOwnCommand,
  startFrom,
} from '../templates.ts';
import { holdBack } from '../wait-for-workers.ts';
import { sshCommand } from './ssh-command.ts';

export const SSH_KEYS = { privateKey: 'ssh-privatekey', publicKey: 'ssh-publickey' };
const SSH_ARGS = '-o ConnectionAttempts=10';

export const implementationOf = ({ spec }: Blueprint): string =>
  spec.mpiImplementation ?? SSH_DEFAULTS.mpiImplementation;

function withSsh(
  job: Blueprint,
  role: 'launcher' | 'worker',
  labels: Labels = {},
): ReturnType<typeof startFrom> {
  const template = startFrom(job, job[role], { [LABELS.role]: role, ...labels });
  const { spec, main } = template;
  const mountPath = job.spec.sshAuthMountPath || SSH_DEFAULTS.sshAuthMountPath;
  const items = [
    { key: SSH_KEYS.privateKey, path: 'id_rsa' },
    { key: SSH_KEYS.publicKey, path: 'id_rsa.pub' },
    { key: SSH_KEYS.publicKey, path: 'authorized_keys' },
  ];
  // The files are root's: ssh run by root refuses a key that others can read, and any other user needs to read it.
  const defaultMode = mountPath === SSH_DEFAULTS.sshAuthMountPath ? 0o600 : undefined;
  defaultVolume(spec, { name: 'ssh-auth', secret: { secretName: secretName(job), items, defaultMode } });
  defaultMount(main, { name: 'ssh-auth', mountPath });
  appendEnv(main, { name: 'K_MPI_JOB_ROLE', value: role });
  spec.subdomain = job.name;
  if (spec.hostNetwork) spec.dnsPolicy = 'ClusterFirstWithHostNet';
  return template;
}

export function workerTemplate(job: Blueprint): PodTemplate {
  const { metadata, spec, main } = withSsh(job, 'worker');
  if (!runsOwnCommand(main)) main.command = ['/usr/sbin/sshd', '-De'];
  const search = `${job.name}.${job.namespace}.svc.${job.settings.clusterDomain ?? 'cluster.local'}`;
  spec.dnsConfig = { ...spec.dnsConfig, searches: [...(spec.dnsConfig?.searches ?? []), search] };
  return { metadata, spec };
}

function mpiEnv(job: Blueprint): EnvVar[] {
  switch (implementationOf(job)) {
    case 'Intel':
      return envOf({
        I_MPI_HYDRA_HOST_FILE: HOSTFILE,
        I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS: SSH_ARGS,
        I_MPI_PERHOST: job.slots,
      });
    case 'MPICH':
      return envOf({ HYDRA_HOST_FILE: HOSTFILE, HYDRA_LAUNCH_EXTRA_ARGS: SSH_ARGS });
    default:
      return envOf({
        OMPI_MCA_orte_keep_fqdn_hostnames: 'true',
        OMPI_MCA_orte_default_hostfile: HOSTFILE,
        OMPI_MCA_plm_rsh_args: SSH_ARGS,
        OMPI_MCA_orte_set_default_slots: job.slots,
      });
  }
}

/** Open MPI 5 reads only these. Without them it runs every rank on the launcher, and succeeds. */
const openMpi5Env = ({ slots, spec }: Blueprint) =>
  envOf({
    PRTE_MCA_prte_keep_fqdn_hostnames: 'true',
    PRTE_MCA_prte_default_hostfile: HOSTFILE,
    PRTE_MCA_plm_ssh_args: SSH_ARGS,
    PRTE_MCA_prte_set_default_slots: slots,
    // Or it would not know its own name in the hostfile, and would try to reach itself by SSH.
    ...(spec.runLauncherAsWorker && { PRTE_MCA_prte_do_not_resolve: 0 }),
  });

export function launcherTemplate(job: Blueprint): PodTemplate {
  const isWorker = job.spec.runLauncherAsWorker;
  const { metadata, spec, main } = withSsh(job, 'launcher', isWorker ? { [LABELS.index]: '0' } : {});
  spec.hostname = launcherName(job);
  defaultVolume(spec, configVolume(job, 'hostfile', 'discover_hosts.sh'));
  defaultMount(main, CONFIG_MOUNT);
  appendEnv(main, ...mpiEnv(job), ...(isWorker ? [] : HIDE_GPUS));
  if (implementationOf(job) === 'OpenMPI') defaultEnv(main, ...openMpi5Env(job));
  holdBack(job, spec, main, {
    command: sshCommand(main, job.worker.template.spec.containers[0]),
    atOnce: 32,
  });
  return { metadata, spec };
}
