import { findCondition } from '../../../api/conditions.ts';
import { labelOf } from '../../../api/objects.ts';
import { parseTimestamp, SECOND } from '../../../lib/time.ts';
import type { Gauge } from '../../../plan/controller.ts';
import { conditionGauge, rayGauge } from '../metrics.ts';
import { ORIGIN_KIND_LABEL } from '../names.ts';
import type { RayCluster } from './api/index.ts';
import { isProvisioned, PROVISIONED } from './status.ts';

export const clusterGauges: Gauge<RayCluster>[] = [
  rayGauge(
    'kuberay_cluster_info',
    'One for each RayCluster, with the kind that made it.',
    ['owner_kind'],
    (cluster) => [{ labels: { owner_kind: labelOf(cluster, ORIGIN_KIND_LABEL) ?? 'None' } }],
  ),
  conditionGauge(
    'kuberay_cluster_condition_provisioned',
    'One for each RayCluster, with whether all of its pods have been ready.',
    ({ status }) => isProvisioned(status),
  ),
  rayGauge(
    'kuberay_cluster_provisioned_duration_seconds',
    "Seconds from a RayCluster's creation until all of its pods were ready.",
    [],
    ({ metadata, status }) => {
      const condition = findCondition(status?.conditions, PROVISIONED);
      const from = parseTimestamp(metadata.creationTimestamp);
      const to = parseTimestamp(condition?.lastTransitionTime);
      if (condition?.status !== 'True' || from === undefined || to === undefined) return [];
      return [{ value: Math.max(to - from, 0) / SECOND }];
    },
  ),
];
