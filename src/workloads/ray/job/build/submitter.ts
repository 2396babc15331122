// The submitter: a Job in K8sJobMode, and a container in the head pod in SidecarMode.
import { jobs } from '../../../../api/core-kinds.ts';
import { type Container, containersOf, type PodTemplate } from '../../../../api/objects.ts';
import type { Placement } from '../../../../common/gang/placement.ts';
import { appendEnv, literal, restrictionsOf } from '../../../../common/pods/edit.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import type { ClusterDraft, StoredClusterSpec } from '../../cluster/api/index.ts';
import { addAuth, defaultAuthMode, keepAuthDefault } from '../../cluster/build/auth.ts';
import { headServiceName } from '../../cluster/build/services.ts';
import { findHeadService } from '../../cluster/observe.ts';
import { dashboardPort, rayContainer } from '../../cluster/spec.ts';
import { APP_LABELS, CREATED_BY_LABEL, creationEvents, originLabels, serviceHost } from '../../names.ts';
import { submitterRetries } from '../api.ts';
import { submitRequest } from '../jobs-api.ts';
import { JOB_ID_ENV, SUBMITTER_CONTAINER } from '../names.ts';
import type { Observed } from '../observe.ts';
import { expandsInSubmitter } from '../validate.ts';
import { expandingScript, intactScript } from './submitter-script.ts';

export const SUBMITTER_ROLE = 'submittergroup';

/** Where the submitter and users reach Ray: a host and a port, with no scheme. */
export function dashboardUrl(observed: Observed, { metadata, spec }: ClusterDraft): string {
  const { job, cluster, seen, settings } = observed;
  const service = cluster && findHeadService(cluster, seen);
  const name = service?.metadata.name ?? headServiceName({ metadata, spec });
  const port = service?.spec?.ports?.find((each) => each.name === 'dashboard')?.port ?? dashboardPort(spec);
  return `${serviceHost(name, job.metadata.namespace, settings.clusterDomain)}:${port}`;
}

/** What Pod Security asks of a container, as the head has it. None of the head's privileges is passed on. */
function securityContextLike(head: PodTemplate): Container['securityContext'] {
  const given = { ...head.spec?.securityContext, ...containersOf(head)[0]?.securityContext };
  const { runAsNonRoot, runAsUser, runAsGroup, seccompProfile, allowPrivilegeEscalation, capabilities } =
    restrictionsOf(given);
  const restrictions = {
    ...(runAsNonRoot && { runAsNonRoot }),
    ...(runAsUser && { runAsUser, runAsGroup }),
    ...(seccompProfile && seccompProfile.type !== 'Unconfined' && { seccompProfile }),
    ...(allowPrivilegeEscalation === false && { allowPrivilegeEscalation }),
    ...(capabilities && { capabilities }),
  };
  return Object.keys(restrictions).length > 0 ? restrictions : undefined;
}

function defaultContainer({ spec }: ClusterDraft): Container {
  return {
    name: SUBMITTER_CONTAINER,
    image: containersOf(spec.headGroupSpec.template)[0]?.image,
    securityContext: securityContextLike(spec.headGroupSpec.template),
    resources: { requests: { cpu: '500m', memory: '200Mi' }, limits: { cpu: '1', memory: '1Gi' } },
  };
}

/** Gives a container its script, unless it has a command of its own, and the env that such a command needs. */
function addCommand(container: Container, observed: Observed, host: string, isSidecar: boolean): void {
  const { job, spec, status, settings } = observed;
  const jobId = status.jobId ?? '';
  if (!container.command?.length) {
    const script = expandsInSubmitter(job, settings) ? expandingScript : intactScript;
    const request = submitRequest(spec, jobId);
    container.command = ['/bin/bash', settings.loginShell ? '-cel' : '-ce', '--'];
    container.args = [
      script({ address: `http://${host}`, request, failsWithJob: isSidecar && !container.restartPolicy }),
    ];
  }
  appendEnv(
    container,
    { name: 'PYTHONUNBUFFERED', value: '1' },
    { name: 'RAY_DASHBOARD_ADDRESS', value: isSidecar ? undefined : host },
    { name: JOB_ID_ENV, value: literal(jobId) },
  );
}

export function withSidecar(observed: Observed, cluster: ClusterDraft): StoredClusterSpec {
  const spec = structuredClone(cluster.spec);
  const pod = spec.headGroupSpec.template.spec;
  const sidecar = defaultContainer(cluster);
  if (observed.settings.gates.SidecarSubmitterRestart) sidecar.restartPolicy = 'OnFailure';
  addCommand(sidecar, observed, `127.0.0.1:${dashboardPort(spec)}`, true);
  addAuth(pod, sidecar, cluster);
  defaultAuthMode(sidecar, cluster);
  pod.containers.push(sidecar);
  pod.restartPolicy = 'Never';
  return spec;
}

/** The submitter's pod without its command, which is all that a gang needs to know. */
export function submitterTemplate({ spec }: Observed, cluster: ClusterDraft): PodTemplate {
  const own = spec.submitterPodTemplate;
  if (own && containersOf(own).length > 0) return structuredClone(own);
  return { spec: { containers: [defaultContainer(cluster)], restartPolicy: 'Never' } };
}

/** The steps that create it. A Job that exists, another operator's included, is left as it is. */
export function keepSubmitter(observed: Observed, cluster: ClusterDraft, gang: Placement): Action[][] {
  const { job, spec, status } = observed;
  const labels = { ...originLabels(job), [CREATED_BY_LABEL]: APP_LABELS[CREATED_BY_LABEL] };
  const template = submitterTemplate(observed, cluster);
  template.metadata = { ...template.metadata, labels: { ...template.metadata?.labels, ...labels } };
  const container = rayContainer(template);
  addCommand(container, observed, status.dashboardURL || dashboardUrl(observed, cluster), false);
  addAuth(template.spec, container, cluster);
  const owner = `${job.metadata.name}-submitter`;
  const defaults = keepAuthDefault([container], cluster, owner);
  defaultAuthMode(container, cluster, owner);
  const backoffLimit = submitterRetries(spec);
  const draft = {
    metadata: { name: job.metadata.name, labels },
    spec: { backoffLimit, template: gang.template(SUBMITTER_ROLE, template) },
  };
  return [defaults, [keep(jobs, draft, creationEvents('RayJobSubmitter'))]];
}
