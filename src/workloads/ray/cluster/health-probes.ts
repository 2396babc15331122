import type { IProbe } from 'kubernetes-models/v1';
import type { Container } from '../../../api/objects.ts';
import { isRayAtLeast, namedPort, rayContainer, SERVE_PORT } from './groups.ts';
import { DASHBOARD_PORT } from './head.ts';
import { type Blueprint, originOf } from './resource.ts';
import { AGENT_PORT, type StartParams } from './start-command.ts';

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

export function addHealthProbes(
  container: Container,
  nodeType: 'head' | 'worker',
  params: StartParams,
  cluster: Blueprint,
): void {
  const isHead = nodeType === 'head';
  const agentPort = Number(params['dashboard-agent-listen-port']) || Number(AGENT_PORT);
  const raylet = { port: agentPort, path: '/api/local_raylet_healthz', seconds: 2 };
  const gcs = {
    port: Number(params['dashboard-port']) || DASHBOARD_PORT,
    path: '/api/gcs_healthz',
    seconds: 10,
  };
  // Serve's proxies all listen on one port.
  const servePort =
    namedPort(container, 'serve') ?? namedPort(rayContainer(cluster.spec.headGroupSpec.template), 'serve');
  const serve = { port: servePort ?? SERVE_PORT, path: '/-/healthz', seconds: 10 };

  const health: IProbe = isRayAtLeast(cluster.spec, FIRST_RAY_WITH_HEALTHZ)
    ? { httpGet: { path: '/api/healthz', port: agentPort }, timeoutSeconds: isHead ? 5 : 2 }
    : execProbe(isHead ? [raylet, gcs] : [raylet]);
  const takesTraffic = !isHead && originOf(cluster) === 'RayService';
  const pace = { periodSeconds: 5, successThreshold: 1 };

  container.livenessProbe ??= { ...health, ...pace, initialDelaySeconds: 30, failureThreshold: 120 };
  container.readinessProbe ??= {
    ...(takesTraffic ? execProbe([raylet, serve]) : health),
    ...pace,
    initialDelaySeconds: 10,
    failureThreshold: takesTraffic ? 1 : 10,
  };
}
