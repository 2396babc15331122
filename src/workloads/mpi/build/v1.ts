// The children of a v1 job: its pods, its files, and the launcher's right to run commands in the workers.
import { roles } from '../../../api/core-kinds.ts';
import { shellQuote } from '../../../api/names.ts';
import type { Container, Draft, EnvVar, Pod, PodSpec, PodTemplate } from '../../../api/objects.ts';
import {
  appendEnv,
  defaultEnv,
  defaultInitContainer,
  envOf,
  mount,
  withNonRootUser,
} from '../../../common/pods/edit.ts';
import { LABELS, launcherName, workerName } from '../names.ts';
import type { Validated } from '../observe.ts';
import { type Desired, launcherRunsRanks } from '../validate.ts';
import {
  baseTemplate,
  childMetadata,
  CONFIG_MOUNT,
  HIDE_GPUS,
  HOSTFILE,
  hostsOf,
  mountConfig,
  podOf,
  runsOwnCommand,
} from './base.ts';
import { addWaitContainer } from './wait-container.ts';

const KUBECTL_MOUNT = { name: 'mpi-job-kubectl', mountPath: '/opt/kube' };
const KUBEXEC = `${CONFIG_MOUNT.mountPath}/kubexec.sh`;

export function serviceAccountOf(desired: Desired): string {
  return desired.roles.launcher.template.spec.serviceAccountName || launcherName(desired);
}

/** The launcher's security context without its privileges, so that the container passes the same policies. */
function securityContextLike(main: Container, spec: PodSpec): Container['securityContext'] {
  const { privileged, capabilities, ...own } = main.securityContext ?? {};
  const context = { ...own, ...(capabilities?.drop && { capabilities: { drop: capabilities.drop } }) };
  return withNonRootUser(Object.keys(context).length > 0 ? context : undefined, spec);
}

function kubectlDelivery({ settings, namespace }: Desired, main: Container, spec: PodSpec): Container {
  const size = { cpu: '100m', memory: '512Mi', 'ephemeral-storage': '5Gi' };
  return {
    name: 'kubectl-delivery',
    image: settings.kubectlDeliveryImage,
    imagePullPolicy: 'IfNotPresent',
    env: envOf({ TARGET_DIR: KUBECTL_MOUNT.mountPath, NAMESPACE: namespace }),
    volumeMounts: [KUBECTL_MOUNT, CONFIG_MOUNT],
    resources: { requests: size, limits: size },
    securityContext: securityContextLike(main, spec),
  };
}

/** Open MPI 5 reads only PRTE_ variables. Workers have no kubectl, so they cannot start one another in a tree. */
function defaultLauncherEnv({ name }: Desired): EnvVar[] {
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

export function launcherTemplate(desired: Desired): PodTemplate {
  const labels = { [LABELS.type]: 'launcher', [LABELS.role]: 'master' };
  const { metadata, spec, main } = baseTemplate(desired, 'launcher', labels);
  spec.serviceAccountName = serviceAccountOf(desired);
  mount(spec, main, { name: KUBECTL_MOUNT.name, emptyDir: {} }, KUBECTL_MOUNT);
  mountConfig(desired, spec, main, ['kubexec.sh', 'hostfile', 'discover_hosts.sh']);
  appendEnv(main, ...envOf({ OMPI_MCA_plm_rsh_agent: KUBEXEC, OMPI_MCA_orte_default_hostfile: HOSTFILE }));
  if (!launcherRunsRanks(desired)) appendEnv(main, ...HIDE_GPUS);
  defaultEnv(main, ...defaultLauncherEnv(desired));
  defaultInitContainer(spec, kubectlDelivery(desired, main, spec));
  // mpirun will run a kubectl for every worker at once, so the launcher has room for a few.
  addWaitContainer(desired, spec, main, { command: [KUBEXEC], atOnce: 8 });
  return { metadata, spec };
}

export function workerTemplate(desired: Desired): PodTemplate {
  const { metadata, spec, main } = baseTemplate(desired, 'worker', { [LABELS.type]: 'worker' });
  if (!runsOwnCommand(main)) Object.assign(main, { command: ['sleep'], args: ['365d'] });
  mountConfig(desired, spec, main, ['kubexec.sh']);
  return { metadata, spec };
}

export function workerPod(desired: Desired, template: PodTemplate, index: number): Draft<Pod> {
  return podOf(desired, template, workerName(desired, index), { [LABELS.index]: String(index) });
}

/** Stands in for ssh, which hands its arguments to a shell as one line. */
function kubexec({ spec }: Desired): string {
  const container = spec.mainContainer ? ` --container ${shellQuote(spec.mainContainer)}` : '';
  const exec = `exec ${KUBECTL_MOUNT.mountPath}/kubectl exec "$pod"${container} -- /bin/sh -c "$*"`;
  return ['#!/bin/sh', 'pod=$1', 'shift', 'set -x', exec, ''].join('\n');
}

export function configFiles(observed: Validated): Record<string, string> {
  const { slots } = observed;
  const { wanted, running } = hostsOf(observed);
  return {
    hostfile: wanted.map((host) => `${host} slots=${slots}\n`).join(''),
    'kubexec.sh': kubexec(observed),
    'discover_hosts.sh': ['#!/bin/sh', ...running.map((host) => `echo ${host}:${slots}`)].join('\n'),
  };
}

/** Names only workers that exist, since any other name may be a stranger's pod. A rule without names allows all. */
export function launcherRole(observed: Validated) {
  const resourceNames = observed.workers.map(({ metadata }) => metadata.name);
  const read = { verbs: ['get', 'list', 'watch'], apiGroups: [''], resources: ['pods'] };
  const exec = { verbs: ['create'], apiGroups: [''], resources: ['pods/exec'], resourceNames };
  const rules = resourceNames.length > 0 ? [read, exec] : [read];
  return { metadata: childMetadata(observed, launcherName(observed)), rules };
}

export function launcherRoleBinding(desired: Desired) {
  const name = launcherName(desired);
  return {
    metadata: childMetadata(desired, name),
    subjects: [{ kind: 'ServiceAccount', name: serviceAccountOf(desired), namespace: desired.namespace }],
    roleRef: { apiGroup: roles.group, kind: roles.kind, name },
  };
}
