import type { Pod } from '../../api/objects.ts';
import type { Version } from './api.ts';

const PREFIX = 'training.kubeflow.org';

export const LABELS = {
  operator: `${PREFIX}/operator-name`,
  job: `${PREFIX}/job-name`,
  role: `${PREFIX}/job-role`,
  type: `${PREFIX}/replica-type`,
  index: `${PREFIX}/replica-index`,
};

/** The values of `LABELS.operator`. */
export const OPERATOR_NAMES: Record<Version, string> = { v1: 'mpijob-controller', v2beta1: 'mpi-operator' };

/** Those that users set. */
export const ANNOTATIONS = {
  /** "false" starts the launcher's command without waiting for the workers; "true" waits however long one is pending. */
  wait: 'muster.dev/wait-for-workers',
  /** "true" has the TTL of a v2beta1 job delete the MPIJob, as that of a v1 job does. */
  deleteAfterTtl: 'muster.dev/delete-after-ttl',
};

/** `<version>@<uid>`, on every job that Muster has acted on. */
export const PINNED_VERSION = 'muster.dev/mpi-runtime';

type Named = { name: string };

export const launcherName = ({ name }: Named): string => `${name}-launcher`;
export const workerName = ({ name }: Named, index: number): string => `${name}-worker-${index}`;
export const configName = ({ name }: Named): string => `${name}-config`;
export const secretName = ({ name }: Named): string => `${name}-ssh`;

export function workerNames(job: Named, count: number): string[] {
  return Array.from({ length: count }, (_, index) => workerName(job, index));
}

/** From the name, since the index label is one higher where the launcher is a worker too. */
export function workerIndex(job: Named, { metadata: { name } }: Pod): number | undefined {
  const index = Number(name.slice(name.lastIndexOf('-') + 1));
  return name === workerName(job, index) ? index : undefined;
}

/** For keeping any child: the event that says that its name is somebody else's. */
export const TAKEN = { events: { taken: 'ErrResourceExists' } };
