// The pods' names in DNS, the lists of them, and the key that they share.
import { secrets, services } from '../../../api/core-kinds.ts';
import { isOwnedBy } from '../../../api/objects.ts';
import { type Action, keep, remove } from '../../../plan/actions.ts';
import { type Blueprint, childMetadata, workerIndexes } from '../blueprint.ts';
import { keepFiles } from '../files.ts';
import { runningWorkers } from '../members.ts';
import { launcherName, secretName, TAKEN, workerName } from '../names.ts';
import type { Run, Steps } from '../runtime.ts';
import { jobLabels } from '../templates.ts';
import { implementationOf, SSH_KEYS } from './templates.ts';

function keepService(job: Blueprint): Action {
  const publishNotReadyAddresses = job.spec.runLauncherAsWorker || undefined;
  const spec = { clusterIP: 'None', selector: jobLabels(job), publishNotReadyAddresses };
  const owns = ['spec.selector', 'spec.publishNotReadyAddresses'];
  return keep(services, { metadata: childMetadata(job, job.name), spec }, { owns, ...TAKEN });
}

function keepConfig(run: Run): Action {
  const { job, members } = run;
  const { clusterDomain } = job.settings;
  const domain = `${job.name}.${job.namespace}.svc${clusterDomain ? `.${clusterDomain}` : ''}`;
  const hosts = (workers: string[]) =>
    [...(job.spec.runLauncherAsWorker ? [launcherName(job)] : []), ...workers].map(
      (name) => `${name}.${domain}`,
    );
  const slots = implementationOf(job) === 'OpenMPI' ? ` slots=${job.slots}` : `:${job.slots}`;
  const wanted = hosts(workerIndexes(job).map((index) => workerName(job, index)));
  const running = hosts(runningWorkers(members));
  const data = {
    hostfile: wanted.map((host) => `${host}${slots}\n`).join(''),
    'discover_hosts.sh': `#!/bin/sh\n${running.map((host) => `echo ${host}\n`).join('')}`,
  };
  return keepFiles(run, data);
}

/** Running pods trust the key, so it is made anew only if a half is missing. */
function keepKeys({ job, seen }: Run): Action {
  const live = seen.lookUp(secrets, secretName(job));
  const isBroken = live && Object.values(SSH_KEYS).some((key) => live.data?.[key] === undefined);
  if (isBroken && isOwnedBy(live, job.owner)) return remove(secrets, live);
  const draft = { metadata: childMetadata(job, secretName(job)), type: 'kubernetes.io/ssh-auth' };
  return keep(secrets, draft, { generate: { make: 'ssh-key', ...SSH_KEYS }, ...TAKEN });
}

export const support = (run: Run): Steps => [[keepService(run.job), keepConfig(run), keepKeys(run)]];
