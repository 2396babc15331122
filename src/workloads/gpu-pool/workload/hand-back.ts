// A returning TensorFusion replaces every worker whose hash label is not the one that it computes. So in a pool that
// it has run, up-to-date workers get that label, and keep their revision in an annotation.
import type { INodeSelectorTerm } from 'kubernetes-models/v1';
import { pods } from '../../../api/core-kinds.ts';
import { canonical } from '../../../api/hash.ts';
import { labelOf, type Pod } from '../../../api/objects.ts';
import { formatQuantity, parseQuantity, ZERO } from '../../../lib/quantity.ts';
import { type Action, patch } from '../../../plan/actions.ts';
import { workerHash } from '../config-hash.ts';
import { HASH, hasFinalizer } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import type { Revision } from '../rollout-state.ts';
import type { WorkloadSpec } from './api.ts';
import { isInherited, type Observed, REVISION, workerSpecHash } from './observe.ts';

const unlessEmpty = <T>(list: T[] | undefined) => (list?.length ? list : undefined);

function termInOrder({ matchExpressions, matchFields }: INodeSelectorTerm) {
  const inOrder = (list: typeof matchFields) =>
    unlessEmpty(list)?.map(({ key, operator, values }) => ({ key, operator, values: unlessEmpty(values) }));
  return { matchExpressions: inOrder(matchExpressions), matchFields: inOrder(matchFields) };
}

/** With the fields in the order, and the empty ones in the form, in which TensorFusion 1.46 hashes them. */
function specInOrder({
  replicas,
  poolName,
  resources,
  qos,
  isLocalGPU,
  gpuModel,
  gpuCount,
  nodeAffinity,
}: WorkloadSpec) {
  const spelled = (amount: string | number | undefined) => formatQuantity(parseQuantity(amount) ?? ZERO);
  const side = (name: 'requests' | 'limits') => ({
    tflops: spelled(resources?.[name].tflops),
    vram: spelled(resources?.[name].vram),
  });
  const required = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const preferred = unlessEmpty(nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution);
  return {
    replicas,
    poolName: poolName || undefined,
    resources: { requests: side('requests'), limits: side('limits') },
    qos,
    isLocalGPU: isLocalGPU || undefined,
    gpuModel: gpuModel || undefined,
    gpuCount: gpuCount || undefined,
    autoScalingConfig: { autoSetResources: {}, autoSetReplicas: {} },
    nodeAffinity: nodeAffinity && {
      requiredDuringSchedulingIgnoredDuringExecution: required && {
        nodeSelectorTerms: required.nodeSelectorTerms.map(termInOrder),
      },
      preferredDuringSchedulingIgnoredDuringExecution: preferred?.map(({ weight, preference }) => ({
        weight,
        preference: termInOrder(preference),
      })),
    },
  };
}

export const usesAutoscaling = (spec: WorkloadSpec | undefined): boolean =>
  JSON.stringify(canonical(spec?.autoScalingConfig ?? {})) !== '{}';

export function planHandBack(
  observed: Observed,
  pool: GpuPool,
  { hash, config }: Revision<'worker'>,
): Action[] {
  const { workload, workers, dedicated, wanted, revisionOf } = observed;
  const { spec = {} } = workload;
  if (!hasFinalizer(pool) || usesAutoscaling(spec)) return [];
  const revision = `${hash}-${workerSpecHash(workload)}`;
  const current = workers.filter((pod) => revisionOf(pod) === revision);
  const inherited = current.filter(isInherited);
  // The hash covers `replicas`. TensorFusion's own workers are relabelled only if that is provably all that changed.
  const earlier =
    !dedicated &&
    inherited.length > 0 &&
    inherited.length !== wanted &&
    workerHash(config, specInOrder({ ...spec, replicas: inherited.length }));
  const chosen = current.filter((pod) => !isInherited(pod) || labelOf(pod, HASH) === earlier);
  if (chosen.length === 0) return [];
  const labels = { [HASH]: workerHash(config, specInOrder(spec)) };
  const relabel = (pod: Pod) =>
    patch(pods, pod, { metadata: { labels, annotations: { [REVISION]: revision } } });
  return chosen.map(relabel);
}
