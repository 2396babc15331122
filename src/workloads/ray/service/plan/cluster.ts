// One of a service's two clusters: what it needs done, and whether it may be given requests.
import { pods } from '../../../../api/core-kinds.ts';
import { isTerminating, namedPort, type Pod, sortedByKey } from '../../../../api/objects.ts';
import { whyStuck } from '../../../../common/pods/diagnosis.ts';
import { isAvailable, isRunning } from '../../../../common/pods/state.ts';
import { earliest, SECOND } from '../../../../lib/time.ts';
import { patch } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, oneLine, stuck, waiting } from '../../../../plan/cause.ts';
import type { Chain } from '../../../../plan/merge.ts';
import type { Probe } from '../../../../plan/probe.ts';
import type { Seen } from '../../../../plan/seen.ts';
import type { RayCluster } from '../../cluster/api/index.ts';
import { dashboardEndpoint, findHeadPod } from '../../cluster/observe.ts';
import { SERVE_PORT } from '../../cluster/spec.ts';
import { causeOfCluster } from '../../cluster/status.ts';
import { SERVE_LABEL, updateEvents } from '../../names.ts';
import { lastLineOf } from '../../replies.ts';
import type { ApplicationStatus } from '../api.ts';
import { endpointsOf, type Validated } from '../observe.ts';
import { POLL_EVERY, RUNNING } from '../serve-api.ts';
import { type Deployment, planDeployment, type ServeTarget } from './deployment.ts';

/** The reason of a cause that only says that Ray's answer is still to come. */
export const ASKING = 'AskingRay';
export const APPLICATION_FAILED = 'ApplicationFailed';

const FAILED = new Set(['DEPLOY_FAILED', 'UNHEALTHY']);
const UNREACHABLE_AFTER = 30 * SECOND;

export interface ClusterPlan {
  cluster: RayCluster;
  chains: Chain[];
  /** Ray has accepted the config. */
  delivered: boolean;
  /** When it did so. */
  sentAt?: number;
  /** Ray says that an application is not running yet. */
  isDeploying?: boolean;
  /** The head is down, or its dashboard fails. */
  unreachable: boolean;
  /** `unchanged` until Ray answers. */
  applications?: Record<string, ApplicationStatus> | 'unchanged';
  /** Whether any application can answer a request. Undefined until Ray answers. */
  answers?: boolean;
  /** Why it should not be given requests. Undefined once the config is seen running behind a ready endpoint. */
  cause?: Cause;
  wakeAt?: number;
}

const whyClusterIsStuck = (cluster: RayCluster) => causeOfCluster(cluster, 'ClusterStalled');

function whyHeadIsDown(cluster: RayCluster, head: Pod | undefined): Cause {
  const { name } = cluster.metadata;
  const about = aboutOf(cluster);
  if (cluster.spec.suspend) return waiting('ClusterSuspended', `RayCluster ${name} is suspended`, { about });
  return (
    whyClusterIsStuck(cluster) ??
    (head && whyStuck(head)) ??
    waiting('HeadNotReady', `the head of RayCluster ${name} is not ready`, { about })
  );
}

/** A deployment's message says more: an error, or the resources that no node has. */
function explanationOf({ message = '', serveDeploymentStatuses = {} }: ApplicationStatus): string {
  const unhealthy = sortedByKey(Object.entries(serveDeploymentStatuses)).find(
    ([, deployment]) => deployment.status !== 'HEALTHY' && deployment.message,
  );
  const text = unhealthy
    ? `deployment ${unhealthy[0]}: ${lastLineOf(unhealthy[1].message ?? '')}`
    : lastLineOf(message);
  return text && `: ${oneLine(text, 600)}`;
}

function whyNotRunning(
  cluster: RayCluster,
  applications: Record<string, ApplicationStatus>,
): Cause | undefined {
  const behind = sortedByKey(Object.entries(applications)).filter(([, { status }]) => status !== RUNNING);
  const failed = behind.find(([, { status = '' }]) => FAILED.has(status));
  const [name, application] = failed ?? behind[0] ?? [];
  if (!application) return undefined;
  const message = `application ${name} on RayCluster ${cluster.metadata.name} is ${application.status}${explanationOf(application)}`;
  const next = "Correct the application or serveConfigV2. Ray's whole message is in the status.";
  return failed
    ? stuck(APPLICATION_FAILED, message, { next })
    : (whyClusterIsStuck(cluster) ?? waiting('ApplicationDeploying', message));
}

function whyNotServing(
  cluster: RayCluster,
  head: Pod,
  deployment: Deployment,
  seen: Seen,
): Cause | undefined {
  const { answer, delivered, expected } = deployment;
  const subject = `RayCluster ${cluster.metadata.name}`;
  if (!answer) return waiting(ASKING, `asking ${subject} about its applications`);
  if (!answer.ok) {
    const message = `the dashboard of ${subject} fails: ${answer.error}`;
    const next = "Check the head's log, and that the operator may reach its dashboard port.";
    const cause = seen.now >= answer.since + UNREACHABLE_AFTER ? stuck : waiting;
    return cause('DashboardUnreachable', message, { about: aboutOf(head), next });
  }
  if (!delivered) return waiting('ApplicationDeploying', `${subject} has yet to take the Serve config`);
  if (expected.length === 0)
    return stuck('NoApplications', 'spec.serveConfigV2 lists no application', { next: 'Add one.' });
  const cause = whyNotRunning(cluster, answer.value.applications);
  if (cause || endpointsOf(cluster.metadata.name, seen) > 0) return cause;
  return (
    whyClusterIsStuck(cluster) ??
    waiting('NoReadyEndpoint', `no pod of ${subject} is ready for requests`, { about: aboutOf(cluster) })
  );
}

export function planCluster(cluster: RayCluster, target: ServeTarget, observed: Validated): ClusterPlan {
  const { seen } = observed;
  const head = findHeadPod(cluster, seen);
  const { chain, wakeAt } = planHeadLabel(head, observed);
  if (!head || !isAvailable(head)) {
    const cause = whyHeadIsDown(cluster, head);
    return { cluster, chains: [chain], delivered: false, unreachable: true, cause, wakeAt };
  }
  const deployment = planDeployment(cluster, dashboardEndpoint(cluster, head), target, seen);
  const { answer } = deployment;
  const lostAt = answer?.ok === false ? answer.since + UNREACHABLE_AFTER : undefined;
  const lost = lostAt !== undefined && seen.now >= lostAt;
  return {
    cluster,
    chains: [chain, deployment.chain],
    delivered: deployment.delivered,
    sentAt: deployment.sentAt,
    isDeploying:
      answer?.ok && Object.values(answer.value.applications).some(({ status }) => status !== RUNNING),
    unreachable: lost,
    applications: answer?.ok ? answer.value.applications : lost ? undefined : 'unchanged',
    answers: answer?.ok ? answer.value.answers : undefined,
    cause: whyNotServing(cluster, head, deployment, seen),
    wakeAt: earliest(wakeAt, deployment.wakeAt, lost ? undefined : lostAt),
  };
}

/** The head is often the only endpoint, and a busy one misses a health check now and then. */
const TOLERATE_FAILURES_FOR = 6 * SECOND;

function proxyHealth(pod: Pod): Probe<true> {
  return {
    endpoint: { pod, port: namedPort(pod.spec.containers[0], 'serve') ?? SERVE_PORT },
    path: '/-/healthz',
    every: POLL_EVERY,
    eagerUntil: (isHealthy) => isHealthy,
    assumed: true,
    read({ status }) {
      if (status !== 200) throw new Error(`Serve's proxy answered ${status}`);
      return true;
    },
  };
}

/** Puts the head into the serve Service while its proxy is healthy. Workers have a readiness probe for that. */
function planHeadLabel(head: Pod | undefined, { spec, seen }: Validated): { chain: Chain; wakeAt?: number } {
  if (!head || isTerminating(head)) return { chain: [] };
  const label = (serves: boolean) => {
    const changes = { metadata: { labels: { [SERVE_LABEL]: String(serves) } } };
    return { chain: [patch(pods, head, changes, updateEvents('HeadPodServeLabel'))] };
  };
  if (spec.excludeHeadPodFromServeSvc || !isRunning(head) || !head.status?.podIP) return label(false);

  const answer = seen.answer(proxyHealth(head));
  if (!answer) return { chain: [] };
  if (answer.ok) return label(true);
  const giveUpAt = answer.since + TOLERATE_FAILURES_FOR;
  return seen.now >= giveUpAt ? label(false) : { chain: [], wakeAt: giveUpAt };
}

export function isServing(plan: ClusterPlan | undefined): plan is ClusterPlan {
  return plan !== undefined && !plan.cause;
}
