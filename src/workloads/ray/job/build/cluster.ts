// The attempt's RayCluster and gang, and the Service that follows the head from one attempt to the next.
import { pods, services } from '../../../../api/core-kinds.ts';
import { isServiceName } from '../../../../api/names.ts';
import type { PodTemplate } from '../../../../api/objects.ts';
import { hasGangObject, placeGang, type Placement } from '../../../../common/gang/placement.ts';
import { defaultScheduler } from '../../../../common/gang/scheduler.ts';
import { type History, historyAnnotation, withoutLogs } from '../../../../common/recovery/history.ts';
import { forAttempt } from '../../../../common/recovery/restart.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import { type ClusterDraft, parseCluster, rayClusters } from '../../cluster/api/index.ts';
import { clusterRoles, rayGang } from '../../cluster/build/gang.ts';
import { headService, headServiceName } from '../../cluster/build/services.ts';
import { CLUSTER_LABEL, creationEvents, headServiceLabels, headServiceNameOf } from '../../names.ts';
import { attemptAnnotation, clusterMetadata } from '../names.ts';
import type { Observed } from '../observe.ts';
import { isJobFinished } from '../status.ts';
import { SUBMITTER_ROLE, submitterTemplate, withSidecar } from './submitter.ts';

export function clusterDraft(observed: Observed): ClusterDraft | undefined {
  const { job, spec, status, mode } = observed;
  if (!spec.rayClusterSpec || !status.rayClusterName) return undefined;
  const metadata = clusterMetadata(job.metadata, spec, status.rayClusterName);
  const draft = { metadata, spec: spec.rayClusterSpec };
  return mode === 'SidecarMode' ? { metadata, spec: withSidecar(observed, draft) } : draft;
}

function specForAttempt(spec: ClusterDraft['spec'], history: History): ClusterDraft['spec'] {
  const ofGroup = <G extends { template: PodTemplate }>(group: G) => ({
    ...group,
    template: forAttempt(group.template, history),
  });
  return {
    ...spec,
    headGroupSpec: ofGroup(spec.headGroupSpec),
    workerGroupSpecs: spec.workerGroupSpecs?.map(ofGroup),
  };
}

export function keepCluster({ status, recovery }: Observed, draft: ClusterDraft, gang: Placement): Action {
  const { metadata } = draft;
  const spec = recovery.isOn ? specForAttempt(draft.spec, recovery.history) : draft.spec;
  const copies = { ...attemptAnnotation(status), ...historyAnnotation(withoutLogs(recovery.history)) };
  const annotations = { ...metadata.annotations, ...gang.delegation, ...copies };
  return keep(rayClusters, { metadata: { ...metadata, annotations }, spec }, creationEvents('RayCluster'));
}

/** A selected cluster is not the job's to size, and under KubeRay 1.1 a job's cluster got a group of its own. */
function keepsGang({ cluster, ownsCluster, settings, seen }: Observed): boolean {
  return !cluster || (ownsCluster && !hasGangObject(settings.scheduler, cluster, seen));
}

/** The job keeps its cluster's gang, so that there is room in it for the submitter too. */
export function jobGang(observed: Observed, cluster: ClusterDraft): Placement {
  const { job, status, mode, settings, seen } = observed;
  const parsed = settings.scheduler !== defaultScheduler && keepsGang(observed) && parseCluster(cluster);
  if (!parsed) return placeGang(defaultScheduler, rayGang(job, []), seen);
  const roles = [...clusterRoles(parsed, settings)];
  if (mode === 'K8sJobMode') {
    const count = isJobFinished(status) ? 0 : 1;
    roles.push({ ...submitterTemplate(observed, cluster), name: SUBMITTER_ROLE, count, late: true });
  }
  const gang = rayGang(job, roles);
  const members = () => seen.list(pods, { label: CLUSTER_LABEL, value: parsed.metadata.name });
  const isRepeat = gang.isRepeat || Boolean(status.failed);
  return placeGang(settings.scheduler, { ...gang, isRepeat, members }, seen);
}

export function keepHeadService({ job, cluster, ownsCluster, head, settings }: Observed): Action[] {
  const name = headServiceNameOf(job.metadata.name);
  const parsed = cluster && ownsCluster && parseCluster(cluster);
  if (!parsed || !isServiceName(name) || name === headServiceName(parsed)) return [];
  const { metadata, spec: original = {} } = headService(parsed, settings, head);
  // The cluster's own Service holds any fixed address or node port, and two cannot share one.
  const { clusterIP, clusterIPs, externalIPs, loadBalancerIP, healthCheckNodePort, ports, ...shared } =
    original;
  const spec = {
    ...shared,
    clusterIP: clusterIP === 'None' ? clusterIP : undefined,
    ports: ports?.map(({ nodePort, ...port }) => port),
  };
  const draft = {
    metadata: { name, labels: headServiceLabels(job), annotations: metadata.annotations },
    spec,
  };
  return [keep(services, draft, { owns: ['spec.selector', 'spec.ports'], ...creationEvents('Service') })];
}
