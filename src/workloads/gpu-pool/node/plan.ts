import { isTrue } from '../../../api/conditions.ts';
import { jobs, pods } from '../../../api/core-kinds.ts';
import { replaceFinishedAt } from '../../../common/crash-backoff.ts';
import { isDue } from '../../../common/jobs.ts';
import { whyStuck } from '../../../common/pods/diagnosis.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { aboutOf, type Cause, stuck, waiting } from '../../../plan/cause.ts';
import type { Plan } from '../../../plan/controller.ts';
import { restoreNameOf } from '../../../plan/stored-state.ts';
import { hypervisorName, withinLabel } from '../names.ts';
import { configProblems } from '../pool/validate.ts';
import { admissionOf, admittedTo, configOfPod, hasConfig, presumedBatch } from '../rollout-state.ts';
import { type GpuNode, gpus } from './api.ts';
import { discoveryTemplate, hypervisorPod } from './build.ts';
import type { Observed } from './observe.ts';
import { whyNoGpus } from './status.ts';

const DISCOVERY_TTL_SECONDS = 10 * 3600;

/** The plan for discovery, or for the hypervisor. Without a cause, it is healthy. */
type Part = Pick<Plan<GpuNode>, 'commit' | 'cause' | 'wakeAt'> & { actions?: Action[] };

/**
 * The vendor's discovery Job writes a node's GPU objects and its totals. It is never updated, but runs again from the
 * current config once it has expired or been deleted.
 */
export function planDiscovery({ gpuNode, discovery, settings: { namespace }, seen }: Observed): Part {
  if (!discovery) return {};
  const name = withinLabel(`node-discovery-${gpuNode.metadata.name}`);
  const job = seen.get(jobs, name, namespace);
  if (job && isTrue(job.status?.conditions, 'Failed')) {
    const next =
      'Correct spec.componentConfig.nodeDiscovery or the node, then delete the Job to run it again.';
    return { cause: stuck('DiscoveryFailed', `Job ${name} failed`, { about: aboutOf(job), next }) };
  }
  if (job || configProblems('nodeDiscovery', discovery).length > 0) return {};
  const template = discoveryTemplate(discovery, gpuNode.metadata.name);
  const spec = { ttlSecondsAfterFinished: DISCOVERY_TTL_SECONDS, template };
  return { actions: [keep(jobs, { metadata: { ...template.metadata, name, namespace }, spec })] };
}

function whyNoConfig({ pool }: Observed): Cause {
  const about = aboutOf(pool);
  const { name } = about;
  // The pool says so itself if the config is invalid. After `kubectl replace`, it has yet to put its state back.
  if (pool.spec?.componentConfig?.hypervisor)
    return waiting('WaitingForPool', `GPUPool ${name} has yet to accept its hypervisor config`, { about });
  const message = `GPUPool ${name} has no spec.componentConfig.hypervisor`;
  return stuck('NoHypervisorConfig', message, { about });
}

export function planHypervisor(observed: Observed, hasGpus: boolean): Part {
  const { gpuNode, state, hypervisor: pod, seen } = observed;
  const admitted = admissionOf(gpuNode)?.hash;
  if (!hasGpus && !pod && admitted === undefined) return { cause: whyNoGpus(observed) };
  if (!state) return pod && isAvailable(pod) ? {} : { cause: whyNoConfig(observed) };

  const name = pod?.metadata.name ?? hypervisorName(gpuNode.metadata.name);
  const about = { kind: 'Pod', name, namespace: observed.settings.namespace };
  const starting = waiting('WaitingForHypervisor', `pod ${name} is not ready`, { about });
  const running = pod && configOfPod(pod, state);
  const hash = hasConfig(state, admitted) ? admitted : (running ?? state.entry);
  const batch = presumedBatch(running, state);
  const commit = hash === admitted ? undefined : { annotations: admittedTo(hash, batch) };
  if (!pod) {
    // The pod of a node that has just left another pool may still be there.
    if (seen.get(pods, name, about.namespace)) return { commit, cause: starting };
    return { commit, actions: [keep(pods, hypervisorPod(observed, state, hash))], cause: starting };
  }

  const replaceAt = replaceFinishedAt(pod);
  // A restore drops `nodeName`, and the scheduler then puts the pod anywhere.
  const isOnWrongNode = restoreNameOf(pod) !== undefined && pod.spec.nodeName !== gpuNode.metadata.name;
  if (isOnWrongNode || hash !== running || isDue(replaceAt, seen.now))
    return { actions: [remove(pods, pod)], cause: starting };
  return { commit, cause: isAvailable(pod) ? undefined : (whyStuck(pod) ?? starting), wakeAt: replaceAt };
}

/** Gives the GPU objects their node's phase. One in any other phase is left to whoever set that. */
export function planDevices({ devices }: Observed, phase: 'Running' | 'Pending'): Action[] {
  return devices
    .filter(({ status }) => status?.phase === 'Running' || status?.phase === 'Pending')
    .map((device) => patch(gpus, device, { status: { phase } }, { subresource: 'status' }));
}
