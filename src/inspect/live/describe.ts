// A few words on any object below a workload.
import { isTrue } from '../../api/conditions.ts';
import { jobs, pods, services } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { isTerminating, type KubeObject, type Pod } from '../../api/objects.ts';
import { containerStatuses, isReady, isRunning, restartCount } from '../../common/pods/state.ts';
import { valueAt } from '../../lib/json.ts';
import { kueueWorkloads } from '../kueue.ts';
import { isWorkload, type Planners } from '../planners.ts';
import { counted } from '../print/text.ts';
import { summaryOf } from './standing.ts';

function podState(pod: Pod): string {
  const { phase = 'Pending', reason } = pod.status ?? {};
  if (isReady(pod)) return 'Ready';
  const reasons = containerStatuses(pod).map(
    ({ state }) =>
      state?.waiting?.reason ?? (state?.terminated?.exitCode ? state.terminated.reason : undefined),
  );
  return reason ?? reasons.find(Boolean) ?? (isRunning(pod) ? 'NotReady' : phase);
}

export function stateOf(object: KubeObject, planners: Planners): string {
  if (isWorkload(planners, object)) return summaryOf(object, planners).state;
  if (isTerminating(object)) return 'Terminating';
  if (isOfKind(pods, object)) return podState(object);
  if (isOfKind(jobs, object)) {
    const ended = object.status?.conditions?.findLast(({ status }) => status === 'True');
    return ended?.type ?? (object.status?.active ? 'Running' : 'Pending');
  }
  if (isOfKind(kueueWorkloads, object))
    return (
      ['Finished', 'Evicted', 'Admitted', 'QuotaReserved'].find((type) =>
        isTrue(object.status?.conditions, type),
      ) ?? 'Pending'
    );
  const phase = valueAt(object, ['status', 'phase']);
  return typeof phase === 'string' ? phase : '';
}

export function detailsOf(object: KubeObject): string[] {
  if (isOfKind(pods, object)) {
    const restarts = restartCount(object);
    const node = object.spec.nodeName;
    return [...(restarts > 0 ? [counted(restarts, 'restart')] : []), ...(node ? [`on ${node}`] : [])];
  }
  if (isOfKind(services, object)) {
    const ports = object.spec?.ports?.map(({ port }) => port) ?? [];
    return ports.length > 0 ? [`${ports.length > 1 ? 'ports' : 'port'} ${ports.join(' ')}`] : [];
  }
  if (isOfKind(kueueWorkloads, object)) return [`queue ${object.spec?.queueName}`];
  const minMember = valueAt(object, ['spec', 'minMember']);
  const queue = valueAt(object, ['spec', 'queue']);
  if (typeof minMember !== 'number') return [];
  return [
    `needs ${counted(minMember, 'pod')} at once`,
    ...(typeof queue === 'string' ? [`queue ${queue}`] : []),
  ];
}
