// The children of a v2beta1 job: its pods, the launcher's Job, and the names in DNS by which the pods reach each other.
import type { Job } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import type { Draft, EnvVar, Labels, Pod, PodTemplate } from '../../../api/objects.ts';
import { appendEnv, defaultEnv, envOf, mount } from '../../../common/pods/edit.ts';
import { attemptNumberOf } from '../../../common/recovery/restart.ts';
import { memoize } from '../../../lib/memoize.ts';
import { SSH_DEFAULTS } from '../api.ts';
import { LABELS, launcherName, secretName, workerName } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { Placed } from '../plan/gang.ts';
import { secondsUsed, storedRetries } from '../plan/retries.ts';
import type { Desired, RoleName } from '../validate.ts';
import {
  baseTemplate,
  childMetadata,
  HIDE_GPUS,
  HOSTFILE,
  hostsOf,
  jobLabels,
  mountConfig,
  podOf,
  runsOwnCommand,
} from './base.ts';
import { addWaitContainer, sshCommand } from './wait-container.ts';

export const SSH_KEYS = { privateKey: 'ssh-privatekey', publicKey: 'ssh-publickey' };
const SSH_ARGS = '-o ConnectionAttempts=10';

const implementationOf = ({ spec }: Desired): string =>
  spec.mpiImplementation ?? SSH_DEFAULTS.mpiImplementation;

/** Intel MPI and MPICH have each worker connect back to the launcher by name, as soon as mpirun starts. */
const isLauncherCalledByName = (desired: Desired) => implementationOf(desired) !== 'OpenMPI';

const domainOf = ({ name, namespace, settings: { clusterDomain } }: Desired) =>
  `${name}.${namespace}.svc${clusterDomain ? `.${clusterDomain}` : ''}`;

function templateWithSsh(desired: Desired, role: RoleName, labels?: Labels) {
  const template = baseTemplate(desired, role, { [LABELS.role]: role, ...labels });
  const { spec, main } = template;
  const mountPath = desired.spec.sshAuthMountPath || SSH_DEFAULTS.sshAuthMountPath;
  const items = [
    { key: SSH_KEYS.privateKey, path: 'id_rsa' },
    { key: SSH_KEYS.publicKey, path: 'id_rsa.pub' },
    { key: SSH_KEYS.publicKey, path: 'authorized_keys' },
  ];
  // The files are root's: ssh run by root refuses a key that others can read, and any other user needs to read it.
  const defaultMode = mountPath === SSH_DEFAULTS.sshAuthMountPath ? 0o600 : undefined;
  const secret = { secretName: secretName(desired), items, defaultMode };
  mount(spec, main, { name: 'ssh-auth', secret }, { mountPath });
  appendEnv(main, { name: 'K_MPI_JOB_ROLE', value: role });
  spec.subdomain = desired.name;
  if (spec.hostNetwork) spec.dnsPolicy = 'ClusterFirstWithHostNet';
  return template;
}

export function workerTemplate(desired: Desired): PodTemplate {
  const { metadata, spec, main } = templateWithSsh(desired, 'worker');
  if (!runsOwnCommand(main)) main.command = ['/usr/sbin/sshd', '-De'];
  const search = `${desired.name}.${desired.namespace}.svc.${desired.settings.clusterDomain ?? 'cluster.local'}`;
  spec.dnsConfig = { ...spec.dnsConfig, searches: [...(spec.dnsConfig?.searches ?? []), search] };
  return { metadata, spec };
}

function mpiEnv(desired: Desired): EnvVar[] {
  switch (implementationOf(desired)) {
    case 'Intel':
      return envOf({
        I_MPI_HYDRA_HOST_FILE: HOSTFILE,
        I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS: SSH_ARGS,
        I_MPI_PERHOST: desired.slots,
      });
    case 'MPICH':
      return envOf({ HYDRA_HOST_FILE: HOSTFILE, HYDRA_LAUNCH_EXTRA_ARGS: SSH_ARGS });
    default:
      return envOf({
        OMPI_MCA_orte_keep_fqdn_hostnames: 'true',
        OMPI_MCA_orte_default_hostfile: HOSTFILE,
        OMPI_MCA_plm_rsh_args: SSH_ARGS,
        OMPI_MCA_orte_set_default_slots: desired.slots,
      });
  }
}

/** Open MPI 5 reads only these. Without them it runs every rank on the launcher, and succeeds. */
const openMpi5Env = ({ slots, spec }: Desired) =>
  envOf({
    PRTE_MCA_prte_keep_fqdn_hostnames: 'true',
    PRTE_MCA_prte_default_hostfile: HOSTFILE,
    PRTE_MCA_plm_ssh_args: SSH_ARGS,
    PRTE_MCA_prte_set_default_slots: slots,
    // Or it would not know its own name in the hostfile, and would try to reach itself by SSH.
    ...(spec.runLauncherAsWorker && { PRTE_MCA_prte_do_not_resolve: 0 }),
  });

export function launcherTemplate(desired: Desired): PodTemplate {
  const isWorker = desired.spec.runLauncherAsWorker;
  const labels = isWorker ? { [LABELS.index]: '0' } : {};
  const { metadata, spec, main } = templateWithSsh(desired, 'launcher', labels);
  spec.hostname = launcherName(desired);
  mountConfig(desired, spec, main, ['hostfile', 'discover_hosts.sh']);
  appendEnv(main, ...mpiEnv(desired), ...(isWorker ? [] : HIDE_GPUS));
  if (implementationOf(desired) === 'OpenMPI') defaultEnv(main, ...openMpi5Env(desired));
  const command = sshCommand(main, desired.roles.worker.template.spec.containers[0]);
  const also =
    !isWorker && isLauncherCalledByName(desired) ? `${spec.hostname}.${domainOf(desired)}` : undefined;
  addWaitContainer(desired, spec, main, { command, atOnce: 32, also });
  return { metadata, spec };
}

export function workerPod(desired: Desired, template: PodTemplate, index: number): Draft<Pod> {
  const hostname = workerName(desired, index);
  const labels = { [LABELS.index]: String(desired.spec.runLauncherAsWorker ? index + 1 : index) };
  return podOf(desired, { ...template, spec: { ...template.spec, hostname } }, hostname, labels);
}

export function headlessService(desired: Desired) {
  const publishNotReadyAddresses =
    desired.spec.runLauncherAsWorker || isLauncherCalledByName(desired) || undefined;
  const spec = { clusterIP: 'None', selector: jobLabels(desired), publishNotReadyAddresses };
  return { metadata: childMetadata(desired, desired.name), spec };
}

export function configFiles(observed: Validated): Record<string, string> {
  const { slots } = observed;
  const { wanted, running } = hostsOf(observed);
  const domain = domainOf(observed);
  const suffix = implementationOf(observed) === 'OpenMPI' ? ` slots=${slots}` : `:${slots}`;
  return {
    hostfile: wanted.map((host) => `${host}.${domain}${suffix}\n`).join(''),
    'discover_hosts.sh': `#!/bin/sh\n${running.map((host) => `echo ${host}.${domain}\n`).join('')}`,
  };
}

/** On the launcher Job: the hash of the part of its template that Kubernetes does not let change. */
export const TEMPLATE_HASH = 'muster.dev/launcher-template';

/** A new release may build another template. That restarts nothing, since only a Job without pods is compared. */
export const templateHash = memoize((template: PodTemplate): string => {
  const { nodeSelector, tolerations, schedulingGates, ...immutable } = template.spec;
  return specHash(immutable);
});

/** The default is that of a batch Job. */
export const backoffLimitOf = ({ policy }: Desired): number => policy.backoffLimit ?? 6;

/** It never gets the TTL: Kubernetes could then delete it before its result is on the MPIJob. */
export function launcherJobDraft(observed: Placed, suspend: boolean): Draft<Job> {
  const { policy, launcherJob, templates } = observed;
  const { metadata, spec } = templates.launcher;
  // Kubernetes adds these to a Job's template, and refuses to have them removed.
  const generated = Object.entries(launcherJob?.spec?.template.metadata?.labels ?? {}).filter(([key]) =>
    /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/.test(key),
  );
  const labels = { ...metadata?.labels, ...Object.fromEntries(generated) };
  const annotations = { [TEMPLATE_HASH]: templateHash(templates.launcher) };
  // A Job that replaces one that lost a worker gets only the retries and the time that remain.
  const retries = storedRetries(observed);
  const isRestartedByMuster =
    attemptNumberOf(launcherJob?.spec?.template ?? templates.launcher) !== undefined;
  const deadline = policy.activeDeadlineSeconds;
  return {
    metadata: { ...childMetadata(observed, launcherName(observed)), annotations },
    spec: {
      suspend,
      backoffLimit: isRestartedByMuster ? 0 : Math.max(backoffLimitOf(observed) - retries.count, 0),
      activeDeadlineSeconds: deadline && Math.max(deadline - secondsUsed(observed, retries), 1),
      podReplacementPolicy: 'Failed',
      template: { metadata: { ...metadata, labels }, spec },
    },
  };
}
