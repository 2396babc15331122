// The vendor's discovery Job writes a node's GPU objects and its totals. Without one, the Node's own count is used.
import { isTrue } from '../../../api/conditions.ts';
import { jobs } from '../../../api/core-kinds.ts';
import type { Draft, Pod } from '../../../api/objects.ts';
import { envFromField, overrideEnv } from '../../../common/pods/edit.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { ComponentConfig, GpuPool } from '../api/pool.ts';
import { COMPONENT, withinLabel } from '../labels.ts';
import { templateProblems } from '../rollout/component.ts';
import {
  ALL_DEVICES,
  defaultResources,
  mainContainer,
  mountGpuInfo,
  pinToNode,
  templateOf,
} from '../template.ts';
import type { Site } from './hypervisor-pod.ts';

type Config = NonNullable<ComponentConfig['nodeDiscovery']>;

const KEPT_FOR_SECONDS = 10 * 3600;

export function discoveryOf({ spec }: GpuPool): Config | undefined {
  const config = spec?.componentConfig?.nodeDiscovery;
  return config?.image || config?.podTemplate ? config : undefined;
}

function discoveryPod(config: Config, nodeName: string): Draft<Pod> {
  const { metadata, spec } = templateOf(config);
  const container = mainContainer(spec, 'tensorfusion-node-discovery', config.image);
  pinToNode(spec, nodeName);
  mountGpuInfo(spec, container);
  overrideEnv(
    container,
    { name: 'NODE_DISCOVERY_REPORT_GPU_NODE', value: nodeName },
    envFromField('HOSTNAME', 'spec.nodeName'),
    ALL_DEVICES,
  );
  defaultResources(container, {
    requests: { cpu: '20m', memory: '64Mi' },
    limits: { cpu: '500m', memory: '128Mi' },
  });
  return {
    metadata: { ...metadata, labels: { ...metadata.labels, [COMPONENT]: 'node-discovery' } },
    spec: {
      ...spec,
      restartPolicy: 'OnFailure',
      serviceAccountName: spec.serviceAccountName ?? 'tensor-fusion-sys',
    },
  };
}

export const discoveryProblems = (config: Config) =>
  templateProblems(config, () => discoveryPod(config, '').spec);

/** The Job is never updated. It runs again, from the config of the day, once it has expired or been deleted. */
export function planDiscovery(
  { gpuNode, pool, settings }: Site,
  seen: Seen,
): { actions: Action[]; failure?: Cause } {
  const config = discoveryOf(pool);
  if (!config) return { actions: [] };
  const address = {
    name: withinLabel(`node-discovery-${gpuNode.metadata.name}`),
    namespace: settings.namespace,
  };
  const job = seen.get(jobs, address.name, address.namespace);
  if (job) {
    const failure = stuck('DiscoveryFailed', `Job ${address.name} failed`, {
      about: { kind: 'Job', ...address },
      next: 'Correct spec.componentConfig.nodeDiscovery or the node, then delete the Job to run it again.',
    });
    return { actions: [], failure: isTrue(job.status?.conditions, 'Failed') ? failure : undefined };
  }
  if (discoveryProblems(config).length > 0) return { actions: [] };
  const template = discoveryPod(config, gpuNode.metadata.name);
  const spec = { ttlSecondsAfterFinished: KEPT_FOR_SECONDS, template };
  return { actions: [keep(jobs, { metadata: { ...template.metadata, ...address }, spec })] };
}
