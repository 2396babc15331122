import type { Gauge } from '../../../plan/controller.ts';
import { IDENTITY, identityOf } from '../metrics.ts';
import type { RayService } from './api.ts';
import { isReady, isUpgrading } from './status.ts';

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
