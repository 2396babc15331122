// What a stored status says, read from fields that every version of the CRD keeps where there are such.
import { findCondition, isTrue } from '../../../api/conditions.ts';
import type { Gauge, Summary } from '../../../plan/controller.ts';
import { IDENTITY, identityOf } from '../metrics.ts';
import type { RayService } from './api.ts';
import { READY, ROLLING_BACK, SERVICE_RUNNING, SUSPENDED, SUSPENDING, TIMED_OUT } from './status.ts';

const isReady = ({ status }: RayService) => status?.serviceStatus === SERVICE_RUNNING;
const isUpgrading = ({ status }: RayService) =>
  Boolean(status?.activeServiceStatus?.rayClusterName && status.pendingServiceStatus?.rayClusterName);

function conditionGauge(
  name: string,
  help: string,
  holds: (service: RayService) => boolean,
): Gauge<RayService> {
  return {
    name,
    help,
    labelNames: [...IDENTITY, 'condition'],
    samples: (service) => [
      { labels: { ...identityOf(service), condition: String(holds(service)) }, value: 1 },
    ],
  };
}

export const rayServiceGauges: readonly Gauge<RayService>[] = [
  {
    name: 'kuberay_service_info',
    help: 'One series for each RayService.',
    labelNames: IDENTITY,
    samples: (service) => [{ labels: identityOf(service), value: 1 }],
  },
  conditionGauge('kuberay_service_condition_ready', 'Whether a RayService takes requests.', isReady),
  conditionGauge(
    'kuberay_service_condition_upgrade_in_progress',
    'Whether a RayService is replacing its cluster.',
    isUpgrading,
  ),
];

export function summarize(service: RayService): Summary {
  const { conditions, activeServiceStatus: active, pendingServiceStatus: pending } = service.status ?? {};
  const ready = findCondition(conditions, READY);
  const suspension = [SUSPENDING, SUSPENDED].find((type) => isTrue(conditions, type));
  if (suspension) return { state: suspension, wantedPods: 0 };
  if (ready?.reason === TIMED_OUT) return { state: 'Failed', outcome: 'failed', wantedPods: 0, cause: ready };

  const share = pending?.trafficRoutedPercent;
  const progress =
    share === undefined ? `to ${pending?.rayClusterName}` : `${share}% on ${pending?.rayClusterName}`;
  const rollout = isUpgrading(service) ? progress : undefined;
  if (!isReady(service))
    return { state: active?.rayClusterName ? 'NotReady' : 'Initializing', wantedPods: 0, rollout };
  const state = !rollout ? 'Ready' : isTrue(conditions, ROLLING_BACK) ? 'RollingBack' : 'Upgrading';
  return { state, wantedPods: 0, rollout };
}
