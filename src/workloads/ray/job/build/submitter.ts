// The submitter: a Job in K8sJobMode, and a container in the head pod in SidecarMode.
import { jobs, pods } from '../../../../api/core-kinds.ts';
import type { Container, PodTemplate } from '../../../../api/objects.ts';
import type { Placement } from '../../../../common/gang/placement.ts';
import { appendEnv, literal } from '../../../../common/pods/edit.ts';
import { isFinished, isRunning } from '../../../../common/pods/state.ts';
import { type Action, type Delete, keep, patch, remove } from '../../../../plan/actions.ts';
import { defaultAuthMode, keepAuthDefault } from '../../cluster/auth-default.ts';
import { addAuth } from '../../cluster/auth.ts';
import { creationEvents, deletionEvents } from '../../cluster/events.ts';
import { containersOf, rayContainer } from '../../cluster/groups.ts';
import type { StoredClusterSpec } from '../../cluster/schema.ts';
import { APP_LABELS, CREATED_BY_LABEL } from '../../labels.ts';
import { type ClusterDraft, jobOriginLabels } from '../blueprint.ts';
import { dashboardPort, dashboardUrl } from '../dashboard.ts';
import type { Observed } from '../observe.ts';
import { expandsInSubmitter, submitRequest } from '../request.ts';
import { JOB_ID_ENV, SUBMITTER_CONTAINER } from '../submitter-state.ts';
import { expandingScript, intactScript } from './submitter-script.ts';

export const SUBMITTER_ROLE = 'submittergroup';

const DEFAULT_BACKOFF_LIMIT = 2;

/** What Pod Security asks of a container, as the head has it. None of the head's privileges is passed on. */
function restrictionsOf(head: PodTemplate): Container['securityContext'] {
  const given = { ...head.spec?.securityContext, ...containersOf(head)[0]?.securityContext };
  const { runAsNonRoot, runAsUser, runAsGroup, seccompProfile, allowPrivilegeEscalation, capabilities } =
    given;
  const restrictions = {
    ...(runAsNonRoot && { runAsNonRoot }),
    ...(runAsUser && { runAsUser, runAsGroup }),
    ...(seccompProfile && seccompProfile.type !== 'Unconfined' && { seccompProfile }),
    ...(allowPrivilegeEscalation === false && { allowPrivilegeEscalation }),
    ...(capabilities?.drop && { capabilities: { drop: capabilities.drop } }),
  };
  return Object.keys(restrictions).length > 0 ? restrictions : undefined;
}

function defaultContainer({ spec }: ClusterDraft): Container {
  return {
    name: SUBMITTER_CONTAINER,
    image: containersOf(spec.headGroupSpec.template)[0]?.image,
    securityContext: restrictionsOf(spec.headGroupSpec.template),
    resources: { requests: { cpu: '500m', memory: '200Mi' }, limits: { cpu: '1', memory: '1Gi' } },
  };
}

/** Gives a container its script, unless it has a command of its own, and the env that such a command needs. */
function instruct(container: Container, attempt: Observed, host: string, isSidecar: boolean): void {
  const { job, spec, status, settings } = attempt;
  const jobId = status.jobId ?? '';
  if (!container.command?.length) {
    const script = expandsInSubmitter(job, settings) ? expandingScript : intactScript;
    const request = submitRequest(spec, jobId);
    container.command = ['/bin/bash', settings.loginShell ? '-cel' : '-ce', '--'];
    container.args = [script({ address: `http://${host}`, request, failsWithJob: isSidecar })];
  }
  appendEnv(
    container,
    { name: 'PYTHONUNBUFFERED', value: '1' },
    { name: 'RAY_DASHBOARD_ADDRESS', value: isSidecar ? undefined : host },
    { name: JOB_ID_ENV, value: literal(jobId) },
  );
}

export function withSidecar(attempt: Observed, cluster: ClusterDraft): StoredClusterSpec {
  const spec = structuredClone(cluster.spec);
  const pod = spec.headGroupSpec.template.spec;
  const sidecar = defaultContainer(cluster);
  instruct(sidecar, attempt, `127.0.0.1:${dashboardPort(spec)}`, true);
  addAuth(pod, sidecar, cluster);
  defaultAuthMode(sidecar, cluster);
  pod.containers.push(sidecar);
  pod.restartPolicy = 'Never';
  return spec;
}

/** The submitter's pod before it is told what to do, which is all that a gang needs to know. */
export function submitterTemplate({ spec }: Observed, cluster: ClusterDraft): PodTemplate {
  const own = spec.submitterPodTemplate;
  if (own && containersOf(own).length > 0) return structuredClone(own);
  return { spec: { containers: [defaultContainer(cluster)], restartPolicy: 'Never' } };
}

/** The steps that create it. A Job that exists, another operator's included, is left as it is. */
export function keepSubmitter(attempt: Observed, cluster: ClusterDraft, gang: Placement): Action[][] {
  const { job, spec, status } = attempt;
  const labels = { ...jobOriginLabels(job.metadata), [CREATED_BY_LABEL]: APP_LABELS[CREATED_BY_LABEL] };
  const template = submitterTemplate(attempt, cluster);
  template.metadata = { ...template.metadata, labels: { ...template.metadata?.labels, ...labels } };
  const container = rayContainer(template);
  instruct(container, attempt, status.dashboardURL || dashboardUrl(attempt, cluster), false);
  addAuth(template.spec, container, cluster);
  const owner = `${job.metadata.name}-submitter`;
  const defaults = keepAuthDefault([container], cluster, owner);
  defaultAuthMode(container, cluster, owner);
  const backoffLimit = spec.submitterConfig?.backoffLimit ?? DEFAULT_BACKOFF_LIMIT;
  const draft = {
    metadata: { name: job.metadata.name, labels },
    spec: { backoffLimit, template: gang.template(SUBMITTER_ROLE, template) },
  };
  return [defaults, [keep(jobs, draft, creationEvents('RayJobSubmitter'))]];
}

export function removeSubmitter({ submitter }: Observed): Delete[] {
  return submitter?.job ? [remove(jobs, submitter.job, deletionEvents('RayJobSubmitter'))] : [];
}

/** Has the kubelet kill the submitter and its Job give up, which keeps the log. One that has no log yet is deleted. */
export function killSubmitter(attempt: Observed): Action[] {
  const { job, pods: own = [] } = attempt.submitter ?? {};
  if (!job || !own.some((pod) => isRunning(pod) || isFinished(pod))) return removeSubmitter(attempt);
  const live = own.filter((pod) => !isFinished(pod));
  // Once a pod has failed within this limit, it must not rise with the count.
  const backoffLimit = Math.min(job.spec?.backoffLimit ?? Infinity, job.status?.failed ?? 0);
  return [
    patch(jobs, job, { spec: { backoffLimit } }),
    ...live.map((pod) => patch(pods, pod, { spec: { activeDeadlineSeconds: 1 } })),
  ];
}
