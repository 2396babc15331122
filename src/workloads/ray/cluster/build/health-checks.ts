// The probes of Ray's containers, and the init container in which a worker waits for the head.
import type { IProbe } from 'kubernetes-models/v1';
import { shellQuote } from '../../../../api/names.ts';
import { annotationOf, type Container, namedPort } from '../../../../api/objects.ts';
import { parseQuantity, type ResourceList } from '../../../../lib/quantity.ts';
import { bashCommand } from '../../settings.ts';
import { originOf } from '../api/index.ts';
import { INIT_RESOURCES_ANNOTATION } from '../names.ts';
import { AGENT_PORT, DASHBOARD_PORT, isRayAtLeast, rayContainer, SERVE_PORT } from '../spec.ts';
import { gcsPort } from './start-command.ts';
import type { RayNode } from './templates.ts';

const FIRST_RAY_WITH_HEALTHZ = 53;

interface Check {
  port: number;
  path: string;
  seconds: number;
}

/** The probe is given as long as its requests together may take. */
function execProbe(checks: readonly Check[]): IProbe {
  const requests = checks.map(
    ({ port, path, seconds }) =>
      `wget --tries 1 -T ${seconds} -q -O- http://localhost:${port}${path} | grep success`,
  );
  return {
    exec: { command: ['bash', '-c', requests.join(' && ')] },
    timeoutSeconds: checks.reduce((sum, { seconds }) => sum + seconds, 0),
  };
}

export function addHealthProbes(container: Container, { type, params, cluster }: RayNode): void {
  const isHead = type === 'head';
  const agentPort = Number(params['dashboard-agent-listen-port']) || AGENT_PORT;
  const raylet = { port: agentPort, path: '/api/local_raylet_healthz', seconds: 2 };
  const dashboard = Number(params['dashboard-port']) || DASHBOARD_PORT;
  const gcs = { port: dashboard, path: '/api/gcs_healthz', seconds: 10 };
  // Serve's proxies all listen on one port.
  const servePort =
    namedPort(container, 'serve') ?? namedPort(rayContainer(cluster.spec.headGroupSpec.template), 'serve');
  const serve = { port: servePort ?? SERVE_PORT, path: '/-/healthz', seconds: 10 };

  const health: IProbe = isRayAtLeast(cluster.spec, FIRST_RAY_WITH_HEALTHZ)
    ? { httpGet: { path: '/api/healthz', port: agentPort }, timeoutSeconds: isHead ? 5 : 2 }
    : execProbe(isHead ? [raylet, gcs] : [raylet]);
  const takesTraffic = !isHead && originOf(cluster) === 'RayService';

  container.livenessProbe ??= {
    ...health,
    initialDelaySeconds: 30,
    periodSeconds: 5,
    successThreshold: 1,
    failureThreshold: 120,
  };
  // Work waits for this probe, so it runs every second from the start.
  container.readinessProbe ??= {
    ...(takesTraffic ? execProbe([raylet, serve]) : health),
    periodSeconds: 1,
    successThreshold: 1,
    failureThreshold: takesTraffic ? 2 : 50,
  };
}

/** For this long, the output of a failed check is not logged. */
const QUIET_SECONDS = 120;
/** After this long a worker asks less often, to spare the cluster's DNS. */
const EAGER_SECONDS = 20;

/** Reads `cpu=1,memory=512Mi`, where either may be left out. */
export function parseInitResources(text: string): ResourceList | undefined {
  const pairs = text.split(',').map((pair) => /^\s*(cpu|memory)=(\S+)\s*$/.exec(pair)?.slice(1) ?? []);
  const valid = pairs.every(([, amount]) => (parseQuantity(amount)?.nanos ?? 0n) > 0n);
  return valid ? (Object.fromEntries(pairs) as ResourceList) : undefined;
}

const NO_CONNECTION = 7;

/**
 * `ray health-check` takes seconds to start. A gRPC server speaks first, so one byte from it says as much. Behind TLS
 * or a proxy the connection opens in silence, and Ray's own check decides.
 */
function script(host: string, port: string): string {
  // The port is a start parameter, so the shell may have to expand it.
  const check = `ray health-check --address ${shellQuote(host)}:${port}`;
  const listen = `exec 3<>"/dev/tcp/$0/$1" || exit ${NO_CONNECTION}; read -t 1 -n 1 <&3`;
  return [
    "trap 'exit 143' TERM",
    `until timeout 3 /bin/bash -c '${listen}' ${shellQuote(host)} ${port} 2>/dev/null; do`,
    `  if [ $? != ${NO_CONNECTION} ] && [ "$SECONDS" -lt ${QUIET_SECONDS} ]; then ${check} >/dev/null 2>&1 && break; fi`,
    `  if [ "$SECONDS" -lt ${EAGER_SECONDS} ]; then sleep 0.5; continue; fi`,
    `  if [ "$SECONDS" -ge ${QUIET_SECONDS} ]; then ${check} && break; fi`,
    '  echo "The head has not answered after $SECONDS seconds."',
    '  sleep 2',
    'done',
    'echo "The head is ready."',
  ].join('\n');
}

/** Waits until the head answers, since `ray start` would give up. It has the Ray container's image, env and mounts. */
export function waitForGcs(ray: Container, { host, cluster, settings }: RayNode): Container {
  const { image, imagePullPolicy, securityContext, env, envFrom, volumeMounts } = structuredClone(ray);
  const size = {
    ...settings.initContainerResources,
    ...parseInitResources(annotationOf(cluster, INIT_RESOURCES_ANNOTATION) ?? ''),
  };
  return {
    name: 'wait-gcs-ready',
    image,
    imagePullPolicy,
    command: bashCommand(settings),
    args: [script(host, gcsPort(cluster.spec))],
    securityContext,
    env,
    envFrom,
    volumeMounts,
    resources: { limits: size, requests: size },
  };
}
