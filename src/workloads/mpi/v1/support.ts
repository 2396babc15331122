// The launcher's files, and its right to run commands in the workers.
import { roleBindings, roles, serviceAccounts } from '../../../api/core-kinds.ts';
import { shellQuote } from '../../../api/names.ts';
import { isOwnedBy } from '../../../api/objects.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { type Blueprint, childMetadata, workerIndexes } from '../blueprint.ts';
import { keepFiles } from '../files.ts';
import { runningWorkers } from '../members.ts';
import { launcherName, TAKEN, workerName } from '../names.ts';
import type { Run, Steps } from '../runtime.ts';
import { KUBECTL_MOUNT, launcherHasGpu, serviceAccountOf } from './templates.ts';

/** Stands in for ssh, which hands its arguments to a shell as one line. */
function kubexec({ spec }: Blueprint): string {
  const container = spec.mainContainer ? ` --container ${shellQuote(spec.mainContainer)}` : '';
  const exec = `exec ${KUBECTL_MOUNT.mountPath}/kubectl exec "$pod"${container} -- /bin/sh -c "$*"`;
  return ['#!/bin/sh', 'pod=$1', 'shift', 'set -x', exec, ''].join('\n');
}

function keepConfig(run: Run): Action {
  const { job, members } = run;
  const first = launcherHasGpu(job) ? [launcherName(job)] : [];
  const wanted = [...first, ...workerIndexes(job).map((index) => workerName(job, index))];
  const running = [...first, ...runningWorkers(members)];
  const data = {
    hostfile: wanted.map((host) => `${host} slots=${job.slots}\n`).join(''),
    'kubexec.sh': kubexec(job),
    'discover_hosts.sh': ['#!/bin/sh', ...running.map((host) => `echo ${host}:${job.slots}`)].join('\n'),
  };
  return keepFiles(run, data);
}

/** Names only workers that exist, since any other name may be a stranger's pod. A rule without names allows all. */
function keepRole({ job, members }: Run): Action {
  const resourceNames = [...members.workers.values()].map(({ metadata }) => metadata.name);
  const rules = [
    { verbs: ['get', 'list', 'watch'], apiGroups: [''], resources: ['pods'] },
    ...(resourceNames.length > 0
      ? [{ verbs: ['create'], apiGroups: [''], resources: ['pods/exec'], resourceNames }]
      : []),
  ];
  return keep(
    roles,
    { metadata: childMetadata(job, launcherName(job)), rules },
    { owns: ['rules'], ...TAKEN },
  );
}

function keepBinding({ job, members }: Run): Action {
  const name = launcherName(job);
  const binding = {
    metadata: childMetadata(job, name),
    subjects: [{ kind: 'ServiceAccount', name: serviceAccountOf(job), namespace: job.namespace }],
    roleRef: { apiGroup: roles.group, kind: roles.kind, name },
  };
  // A running launcher keeps its rights when the template gets another account.
  return keep(roleBindings, binding, { owns: members.launchers.length > 0 ? [] : ['subjects'], ...TAKEN });
}

/** The binding waits for the Role, which could turn out to be somebody else's. */
export function support(run: Run): Steps {
  const account = keep(
    serviceAccounts,
    { metadata: childMetadata(run.job, serviceAccountOf(run.job)) },
    { shared: true },
  );
  return [[account, keepConfig(run), keepRole(run)], [keepBinding(run)]];
}

/** Takes the names of deleted workers out of the Role, if there is one. */
export function narrowRole(run: Run): Action[] {
  const role = run.seen.get(roles, launcherName(run.job));
  return role && isOwnedBy(role, run.job.owner) ? [keepRole(run)] : [];
}
