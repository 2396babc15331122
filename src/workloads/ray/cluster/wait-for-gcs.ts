import { shellQuote } from '../../../api/names.ts';
import { annotationOf, type Container } from '../../../api/objects.ts';
import { parseQuantity, type ResourceList } from '../../../lib/quantity.ts';
import { bashCommand, type RaySettings } from '../settings.ts';
import type { Blueprint } from './resource.ts';

const WAIT_CONTAINER = 'wait-gcs-ready';
export const INIT_RESOURCES_ANNOTATION = 'muster.dev/wait-gcs-ready-resources';

const QUIET_SECONDS = 120;

/** Reads `cpu=1,memory=512Mi`, where either may be left out. */
export function parseInitResources(text: string): ResourceList | undefined {
  const pairs = text.split(',').map((pair) => /^\s*(cpu|memory)=(\S+)\s*$/.exec(pair)?.slice(1) ?? []);
  const valid = pairs.every(([, amount]) => (parseQuantity(amount)?.nanos ?? 0n) > 0n);
  return valid ? (Object.fromEntries(pairs) as ResourceList) : undefined;
}

function script(host: string, port: string): string {
  // The port is a start parameter, so the shell may have to expand it.
  const check = `ray health-check --address ${shellQuote(host)}:${port}`;
  return [
    'while true; do',
    `  if [ "$SECONDS" -lt ${QUIET_SECONDS} ]; then ${check} >/dev/null 2>&1; else ${check}; fi && break`,
    '  echo "The head has not answered after $SECONDS seconds."',
    '  sleep 5',
    'done',
    'echo "The head is ready."',
  ].join('\n');
}

/** Holds a worker back until the head answers, since `ray start` would give up. It sees what `ray` is given by the user. */
export function waitForGcs(
  ray: Container,
  gcs: { host: string; port: string },
  cluster: Blueprint,
  settings: RaySettings,
): Container {
  const { image, imagePullPolicy, securityContext, env, envFrom, volumeMounts } = structuredClone(ray);
  const size = {
    ...settings.initContainerResources,
    ...parseInitResources(annotationOf(cluster, INIT_RESOURCES_ANNOTATION) ?? ''),
  };
  return {
    name: WAIT_CONTAINER,
    image,
    imagePullPolicy,
    command: bashCommand(settings),
    args: [script(gcs.host, gcs.port)],
    securityContext,
    env,
    envFrom,
    volumeMounts,
    resources: { limits: size, requests: size },
  };
}
