import type { Gauge } from '../../../plan/controller.ts';
import { conditionGauge, rayGauge } from '../metrics.ts';
import type { RayService } from './api.ts';
import { isReady, isUpgrading } from './status.ts';

export const rayServiceGauges: readonly Gauge<RayService>[] = [
  rayGauge('kuberay_service_info', 'One series for each RayService.'),
  conditionGauge('kuberay_service_condition_ready', 'Whether a RayService takes requests.', isReady),
  conditionGauge(
    'kuberay_service_condition_upgrade_in_progress',
    'Whether a RayService is replacing its cluster.',
    isUpgrading,
  ),
];
