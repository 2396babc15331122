import type { Container, EnvVar, PodSpec, PodTemplate } from '../../../api/objects.ts';
import { appendEnv, defaultEnv, defaultMount, defaultVolume } from '../../../common/pods/edit.ts';
import type { Blueprint } from '../blueprint.ts';
import { LABELS, launcherName } from '../names.ts';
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

export const KUBECTL_MOUNT = { name: 'mpi-job-kubectl', mountPath: '/opt/kube' };
const KUBEXEC = `${CONFIG_MOUNT.mountPath}/kubexec.sh`;
const DELIVERY = 'kubectl-delivery';
const NOBODY = 65_534;

export function serviceAccountOf(job: Blueprint): string {
  return job.launcher.template.spec.serviceAccountName || launcherName(job);
}

/** A launcher with a GPU runs ranks too. */
export function launcherHasGpu({ launcher }: Blueprint): boolean {
  const limits = launcher.template.spec.containers.flatMap(({ resources }) =>
    Object.keys(resources?.limits ?? {}),
  );
  return limits.some((name) => name.includes('gpu'));
}

/** As confined as the launcher, so that it passes the same policies. Its image runs as root unless told otherwise. */
function confinedLike(main: Container, { securityContext: ofPod }: PodSpec): Container['securityContext'] {
  const { privileged, capabilities, ...own } = main.securityContext ?? {};
  const needsUser =
    (own.runAsNonRoot ?? ofPod?.runAsNonRoot) && (own.runAsUser ?? ofPod?.runAsUser) === undefined;
  const context = {
    ...own,
    ...(capabilities?.drop && { capabilities: { drop: capabilities.drop } }),
    ...(needsUser && { runAsUser: NOBODY }),
  };
  return Object.keys(context).length > 0 ? context : undefined;
}

function kubectlDelivery({ settings, namespace }: Blueprint, main: Container, spec: PodSpec): Container {
  const size = { cpu: '100m', memory: '512Mi', 'ephemeral-storage': '5Gi' };
  return {
    name: DELIVERY,
    image: settings.kubectlDeliveryImage,
    imagePullPolicy: 'IfNotPresent',
    env: envOf({ TARGET_DIR: KUBECTL_MOUNT.mountPath, NAMESPACE: namespace }),
    volumeMounts: [KUBECTL_MOUNT, CONFIG_MOUNT],
    resources: { requests: size, limits: size },
    securityContext: confinedLike(main, spec),
  };
}

/** Open MPI 5 reads only PRTE_ variables. Workers have no kubectl, so they cannot start one another in a tree. */
function optionalEnv({ name }: Blueprint): EnvVar[] {
  return envOf({
    I_MPI_HYDRA_BOOTSTRAP: 'rsh',
    I_MPI_HYDRA_BOOTSTRAP_EXEC: KUBEXEC,
    PRTE_MCA_plm_ssh_agent: KUBEXEC,
    PRTE_MCA_prte_default_hostfile: HOSTFILE,
    PRTE_MCA_plm_ssh_no_tree_spawn: 'true',
    OMPI_MCA_plm_rsh_no_tree_spawn: 'true',
    // Or all after the dot would be cut off the pods' names.
    ...(name.includes('.') && {
      OMPI_MCA_orte_keep_fqdn_hostnames: 'true',
      PRTE_MCA_prte_keep_fqdn_hostnames: 'true',
    }),
  });
}

export function launcherTemplate(job: Blueprint): PodTemplate {
  const { metadata, spec, main } = startFrom(job, job.launcher, {
    [LABELS.type]: 'launcher',
    [LABELS.role]: 'master',
  });
  spec.serviceAccountName = serviceAccountOf(job);
  defaultVolume(spec, { name: KUBECTL_MOUNT.name, emptyDir: {} });
  defaultVolume(spec, configVolume(job, 'kubexec.sh', 'hostfile', 'discover_hosts.sh'));
  defaultMount(main, KUBECTL_MOUNT);
  defaultMount(main, CONFIG_MOUNT);
  appendEnv(main, ...envOf({ OMPI_MCA_plm_rsh_agent: KUBEXEC, OMPI_MCA_orte_default_hostfile: HOSTFILE }));
  if (!launcherHasGpu(job)) appendEnv(main, ...HIDE_GPUS);
  defaultEnv(main, ...optionalEnv(job));
  if (!spec.initContainers?.some(({ name }) => name === DELIVERY))
    spec.initContainers = [...(spec.initContainers ?? []), kubectlDelivery(job, main, spec)];
  // mpirun will run a kubectl for every worker at once, so the launcher has room for a few.
  holdBack(job, spec, main, { command: [KUBEXEC], atOnce: 8 });
  return { metadata, spec };
}

export function workerTemplate(job: Blueprint): PodTemplate {
  const { metadata, spec, main } = startFrom(job, job.worker, { [LABELS.type]: 'worker' });
  if (!runsOwnCommand(main)) Object.assign(main, { command: ['sleep'], args: ['365d'] });
  defaultVolume(spec, configVolume(job, 'kubexec.sh'));
  defaultMount(main, CONFIG_MOUNT);
  return { metadata, spec };
}
