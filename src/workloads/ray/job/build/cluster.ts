// The attempt's RayCluster, and the Service that follows the head from one attempt to the next.
import { services } from '../../../../api/core-kinds.ts';
import { isServiceName } from '../../../../api/names.ts';
import { isTerminating, type Labels } from '../../../../api/objects.ts';
import { type Action, type Delete, keep, patch, remove } from '../../../../plan/actions.ts';
import type { Cause } from '../../../../plan/cause.ts';
import { creationEvents, deletionEvents } from '../../cluster/events.ts';
import { headService, headServiceName } from '../../cluster/head-service.ts';
import { type RayCluster, rayClusters } from '../../cluster/resource.ts';
import { stalledCause } from '../../cluster/stalled.ts';
import { IDENTIFIER_LABEL, NODE_TYPE_LABEL } from '../../labels.ts';
import { clipLabel } from '../../names.ts';
import type { RayJobStatus } from '../api.ts';
import { blueprintOf, type ClusterDraft, clusterMetadata, jobOriginLabels } from '../blueprint.ts';
import { ATTEMPT } from '../names.ts';
import type { Live, Observed } from '../observe.ts';
import type { Failure } from '../plan/outcome.ts';
import { attemptRecord } from '../resuming.ts';
import { withSidecar } from './submitter.ts';

export function clusterToCreate(attempt: Observed): ClusterDraft | undefined {
  const { job, spec, status, mode } = attempt;
  if (!spec.rayClusterSpec || !status.rayClusterName) return undefined;
  const draft = {
    metadata: clusterMetadata(job.metadata, spec, status.rayClusterName),
    spec: spec.rayClusterSpec,
  };
  return mode === 'SidecarMode' ? { ...draft, spec: withSidecar(attempt, draft) } : draft;
}

export function keepCluster(
  { status }: Observed,
  { metadata, spec }: ClusterDraft,
  delegation: Labels,
): Action {
  const annotations = { ...metadata.annotations, ...delegation, [ATTEMPT]: attemptRecord(status) };
  return keep(rayClusters, { metadata: { ...metadata, annotations }, spec }, creationEvents('RayCluster'));
}

export function removeCluster({ cluster, ownsCluster }: Observed): Delete[] {
  return cluster && ownsCluster ? [remove(rayClusters, cluster, deletionEvents('RayCluster'))] : [];
}

export function suspendWorkers({ cluster, ownsCluster }: Observed): Action[] {
  const groups = cluster?.spec.workerGroupSpecs ?? [];
  if (!cluster || !ownsCluster || isTerminating(cluster) || groups.every(({ suspend }) => suspend)) return [];
  const spec = { workerGroupSpecs: groups.map((group) => ({ ...group, suspend: true })) };
  const events = { done: 'UpdatedRayCluster', failed: 'FailedToUpdateRayCluster' };
  return [patch(rayClusters, cluster, { spec }, { atVersion: true, events })];
}

export function clusterLoss({ rayClusterName }: RayJobStatus): Failure {
  return { reason: 'AppFailed', message: `RayCluster ${rayClusterName} was deleted before the job ended` };
}

export const SIDECAR_LOSS: Failure = {
  reason: 'AppFailed',
  message: 'the head pod, which ran the submitter, is gone',
};

export function whyClusterIsStuck(cluster: RayCluster): Cause | undefined {
  return stalledCause(cluster, 'RayClusterStuck');
}

export function keepHeadService({ job, cluster, ownsCluster, head, settings }: Live): Action[] {
  const name = `${job.metadata.name}-head-svc`;
  const blueprint = ownsCluster && blueprintOf(cluster);
  if (!blueprint || !isServiceName(name) || name === headServiceName(blueprint)) return [];
  const { metadata, spec: original = {} } = headService(blueprint, settings, head);
  // The cluster's own Service holds any fixed address or node port, and two cannot share one.
  const { clusterIP, clusterIPs, externalIPs, loadBalancerIP, healthCheckNodePort, ports, ...shared } =
    original;
  const spec = {
    ...shared,
    clusterIP: clusterIP === 'None' ? clusterIP : undefined,
    ports: ports?.map(({ nodePort, ...port }) => port),
  };
  const labels = {
    ...jobOriginLabels(job.metadata),
    [NODE_TYPE_LABEL]: 'head',
    [IDENTIFIER_LABEL]: clipLabel(`${job.metadata.name}-head`),
  };
  const draft = { metadata: { name, labels, annotations: metadata.annotations }, spec };
  return [keep(services, draft, { owns: ['spec.selector', 'spec.ports'], ...creationEvents('Service') })];
}
