import { type ContainerStatus, type KubeObject, type Pod, podSpecsIn } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { readLogEnd } from '../../kube/pod-log.ts';
import { type Mask, maskFor } from '../../kube/secret-masking.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { ignoreApiError } from '../live/operator-lease.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { isVisibleFrom } from '../planners.ts';

export interface Quoting {
  /** How many log lines. */
  tail: number;
  /** Without it, no log is quoted. */
  mask?: Mask;
}

/**
 * One pod's log may quote another's, as a submitter's does the head's, and may outlive it. So this hides the Secrets of
 * all the workload's pods and templates, and of the cluster that it runs on. Undefined if one may not be read.
 */
export async function maskAround(client: Client, workload: KubeObject, at: KubeObject, graph: OwnerGraph) {
  const { namespace } = at.metadata;
  const owners = graph.pathTo(at, workload);
  const clusters = owners.flatMap((owner) => {
    const name = valueAt(owner, ['status', 'rayClusterName']);
    return typeof name === 'string' ? graph.named('RayCluster', name) : [];
  });
  const below = [workload, ...clusters].flatMap((each) => [each, ...graph.descendantsOf(each)]);
  const related = [...owners, ...below]
    .filter((each) => namespace && isVisibleFrom(namespace, each))
    .flatMap((each) => podSpecsIn(valueAt(each, ['spec'])).map((spec) => ({ ...at, spec })));
  return maskFor(client, ...related).catch(ignoreApiError);
}

/** The end of the run that failed, or why there is none to show. */
export async function lastLines(client: Client, pod: Pod, status: ContainerStatus, { tail, mask }: Quoting) {
  if (!mask) return { unavailable: "it might hold values of the workload's Secrets, which you may not read" };
  const { state, lastState } = status;
  const hasFailed = (state?.terminated ?? lastState?.terminated) !== undefined;
  const wanted = {
    container: status.name,
    previous: hasFailed && !state?.terminated,
    hasFailed,
    lines: tail,
  };
  try {
    return await readLogEnd(client, pod, mask, { ...wanted, timeout: 10 * SECOND });
  } catch (error) {
    if (error instanceof UserError) return { unavailable: messageOf(error) };
    throw error;
  }
}
