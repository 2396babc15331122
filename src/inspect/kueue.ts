// Kueue holds a workload back by suspending it, and says why only on a Workload object of its own.
import { type Condition, findCondition, isTrue } from '../api/conditions.ts';
import { isOfKind, kindOf } from '../api/kind.ts';
import { isTerminating, type KubeObject, labelOf, type Resource } from '../api/objects.ts';
import { type Cause, stuck, waiting } from '../plan/cause.ts';

export const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';
export const JOB_LABEL = 'kueue.x-k8s.io/job-uid';

type KueueWorkload = Resource<
  { queueName?: string; active?: boolean },
  { conditions?: Condition[]; admissionChecks?: { name: string; state: string; message?: string }[] }
>;

export const kueueWorkloads = kindOf<KueueWorkload>('kueue.x-k8s.io/v1beta2', 'Workload', {
  fallbackVersions: ['v1beta1'],
});

function whyNotAdmitted({ metadata: { name, namespace }, spec, status }: KueueWorkload): Cause {
  const { conditions, admissionChecks = [] } = status ?? {};
  const subject = `Kueue holds it in queue ${spec?.queueName}`;
  const about = { kind: kueueWorkloads.kind, name, namespace };
  const eviction = isTrue(conditions, 'Evicted') && findCondition(conditions, 'Evicted')?.message;
  if (spec?.active === false) {
    const next = `Set spec.active to true: kubectl edit workloads.${kueueWorkloads.group} ${name} -n ${namespace}`;
    const why = eviction || 'its Workload is deactivated';
    return stuck('KueueDeactivated', `${subject}: ${why}`, { about, next });
  }
  const quota = findCondition(conditions, 'QuotaReserved');
  const checks = admissionChecks
    .filter(({ state }) => state !== 'Ready')
    .map(({ name, state, message }) => `admission check ${name} is ${state}${message ? `: ${message}` : ''}`);
  const now = (quota?.status === 'True' ? checks.join('; ') : quota?.message) || 'it gives no reason yet';
  const message = `${subject}: ${now}${eviction && eviction !== now ? `; it was evicted: ${eviction}` : ''}`;
  const next = `See the queue: kubectl describe localqueue ${spec?.queueName} -n ${namespace}`;
  // The queue is missing or stopped, or does not serve this namespace.
  const isStuck = quota?.reason === 'Inadmissible' || quota?.reason === 'Misconfigured';
  return (isStuck ? stuck : waiting)('KueuePending', message, { about, next });
}

export function whyQueued(
  workload: KubeObject,
  state: string,
  children: readonly KubeObject[],
): Cause | undefined {
  const entries = children
    .filter((child) => isOfKind(kueueWorkloads, child))
    .filter((entry) => !isTerminating(entry) && !isTrue(entry.status?.conditions, 'Finished'));
  const held = entries.find(
    ({ status }) => !isTrue(status?.conditions, 'Admitted') || isTrue(status?.conditions, 'Evicted'),
  );
  if (held) return whyNotAdmitted(held);
  const queue = labelOf(workload, QUEUE_LABEL);
  // A schedule only passes the label on to its runs.
  if (!queue || state !== 'Suspended' || entries.length > 0 || workload.kind.endsWith('CronJob'))
    return undefined;
  const message = `it waits for Kueue in queue ${queue}, and no Workload of Kueue's says why`;
  const next = `Check that Kueue runs and manages ${workload.kind}, and that you may list its Workloads.`;
  return waiting('KueuePending', message, { next });
}
