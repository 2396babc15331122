import { findCondition } from '../../../api/conditions.ts';
import { labelOf } from '../../../api/objects.ts';
import { parseTimestamp, SECOND } from '../../../lib/time.ts';
import type { Gauge } from '../../../plan/controller.ts';
import { IDENTITY, identityOf } from '../metrics.ts';
import { ORIGIN_KIND_LABEL } from '../names.ts';
import type { RayCluster } from './api/index.ts';
import { isProvisioned, PROVISIONED } from './status.ts';

export const clusterGauges: Gauge<RayCluster>[] = [
  {
    name: 'kuberay_cluster_info',
    help: 'One for each RayCluster, with the kind that made it.',
    labelNames: [...IDENTITY, 'owner_kind'],
    samples: (cluster) => [
      {
        labels: { ...identityOf(cluster), owner_kind: labelOf(cluster, ORIGIN_KIND_LABEL) ?? 'None' },
        value: 1,
      },
    ],
  },
  {
    name: 'kuberay_cluster_condition_provisioned',
    help: 'One for each RayCluster, with whether all of its pods have been ready.',
    labelNames: [...IDENTITY, 'condition'],
    samples: (cluster) => [
      { labels: { ...identityOf(cluster), condition: String(isProvisioned(cluster.status)) }, value: 1 },
    ],
  },
  {
    name: 'kuberay_cluster_provisioned_duration_seconds',
    help: "Seconds from a RayCluster's creation until all of its pods were ready.",
    labelNames: IDENTITY,
    samples(cluster) {
      const condition = findCondition(cluster.status?.conditions, PROVISIONED);
      const from = parseTimestamp(cluster.metadata.creationTimestamp);
      const to = parseTimestamp(condition?.lastTransitionTime);
      if (condition?.status !== 'True' || from === undefined || to === undefined) return [];
      return [{ labels: identityOf(cluster), value: Math.max(to - from, 0) / SECOND }];
    },
  },
];
