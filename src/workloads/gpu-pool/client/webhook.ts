import { leases, pods } from '../../../api/core-kinds.ts';
import type { Kind } from '../../../api/kind.ts';
import { MAX_LABEL_LENGTH } from '../../../api/names.ts';
import { controllerOf, type Draft, isOwnedBy, type Pod, type Problem } from '../../../api/objects.ts';
import { sameJson } from '../../../lib/json.ts';
import type { AdmissionContext, AdmissionResult, Webhook } from '../../../plan/admission.ts';
import { invalid } from '../../../plan/cause.ts';
import { restoreNameOf } from '../../../plan/stored-state.ts';
import { gpuNodes } from '../api/node.ts';
import { gpuPools } from '../api/pool.ts';
import { workloadProfiles, workloads, type WorkloadSpec } from '../api/workload.ts';
import { configHash } from '../config-hash.ts';
import { configOfPod, ledgerOf, type Revision, revisionFor } from '../ledger.ts';
import { withState } from '../pool/state-copy.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { allotmentOf, allottedHash } from './allotment.ts';
import { GENERATED_SPEC } from './generated-workload.ts';
import { clientProblems, imageFor, injected } from './inject.ts';
import { isInjected, isLive, OPTED_IN, ownerOf } from './pods.ts';
import { type ClientRequest, requestOf, unsupportedKeysOf } from './request.ts';
import { reserveSeat, SEAT } from './seats.ts';

const priorityClasses: Kind = {
  group: 'scheduling.k8s.io',
  version: 'v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  clusterScoped: true,
};

const refused = (problems: readonly Problem[]) => ({ refusal: invalid('InvalidPod', problems).message });

function revisionOf(
  pod: Draft<Pod>,
  { pool, workload }: ClientRequest,
  around: AdmissionContext,
): Revision<'client'> | undefined {
  const ledger = ledgerOf(pool, 'client') ?? ledgerOf(withState(pool, around.cached(gpuNodes)), 'client');
  if (!ledger) {
    // The pool is so new that it has yet to record its config.
    const config = pool.spec?.componentConfig?.client;
    return config && clientProblems(config).length === 0
      ? { hash: configHash('client', config), config }
      : undefined;
  }
  const owner = controllerOf(pod);
  const account = owner && around.read(workloads, workload.name);
  if (!owner || !account) return revisionFor(ledger, ledger.entry);
  const isSibling = (each: Pod) => isOwnedBy(each, owner) && isLive(each) && isInjected(each);
  const podsWith = (hash: string) =>
    around.cached(pods).filter((each) => isSibling(each) && configOfPod(each, ledger) === hash).length;
  return revisionFor(ledger, allottedHash(allotmentOf(account, owner), ledger, podsWith));
}

/** As with Kubernetes' own classes, a client whose requests are its limits is served better. */
function generatedSpec({ share, pool }: ClientRequest): WorkloadSpec {
  const guaranteed = sameJson(share.resources.requests, share.resources.limits);
  return {
    ...share,
    qos: share.qos ?? (guaranteed ? 'high' : (pool.spec?.qosConfig?.defaultQoS ?? 'medium')),
  };
}

function connectionName({ metadata: { name, generateName } }: Draft<Pod>, around: AdmissionContext): string {
  const ending = `-tf-vgpu-${around.suffix('connection')}${around.suffix('connection, continued')}`;
  // A dedicated worker takes this name, which must then fit in a label.
  return (
    (generateName || name || 'pod').slice(0, MAX_LABEL_LENGTH - ending.length).replace(/[.-]+$/, '') + ending
  );
}

/** Returns a warning if it cannot be done. */
function raisePriority({ spec }: Draft<Pod>, { share }: ClientRequest, around: AdmissionContext): string[] {
  if (spec.priorityClassName || (share.qos !== 'high' && share.qos !== 'critical')) return [];
  const name = `tensor-fusion-${share.qos}`;
  if (!around.read(priorityClasses, name))
    return [`there is no PriorityClass ${name}, so the pod has the default priority`];
  spec.priorityClassName = name;
  // The API server has filled these in for no class, and refuses a pod in which they contradict its class.
  delete spec.priority;
  delete spec.preemptionPolicy;
  return [];
}

function admit(original: Draft<Pod>, around: AdmissionContext, schedulerName: string): AdmissionResult<Pod> {
  // A restored client keeps its config, workload and connection. Its pool and its owner may not be back yet.
  if (restoreNameOf(original as Pod) !== undefined && isInjected(original)) return {};
  const request = requestOf(original, around);
  if (Array.isArray(request)) return refused(request);
  const revision = revisionOf(original, request, around);
  if (!revision || !imageFor({ request, revision })) {
    const image = request.share.isLocalGPU ? 'embeddedModeImage' : 'remoteModeImage';
    return {
      refusal: `GPUPool ${request.pool.metadata.name} needs a valid spec.componentConfig.client with ${image}`,
    };
  }

  const owner = ownerOf(original);
  const reserved = owner && request.cap !== undefined ? reserveSeat(owner, request.cap, around) : undefined;
  if (request.cap === 0 || (owner && request.cap !== undefined && !reserved)) return {};

  const connection = { name: connectionName(original, around), namespace: around.namespace };
  const pod = injected(original, { request, revision, schedulerName, connection });
  pod.metadata.annotations = {
    ...pod.metadata.annotations,
    ...(request.workload.generated && { [GENERATED_SPEC]: JSON.stringify(generatedSpec(request)) }),
    ...(reserved && { [SEAT]: reserved.seat }),
  };
  const warnings = [
    ...raisePriority(pod, request, around),
    ...unsupportedKeysOf(pod).map((key) => `${key} needs TensorFusion's own controllers, and has no effect`),
  ];
  return { object: pod, warnings, claim: reserved?.claim };
}

/** Injects the client into pods that opt in. Their workloads and connections are made later, once the pods exist. */
export function clientWebhook({ schedulerName }: Pick<GpuPoolSettings, 'schedulerName'>): Webhook<Pod> {
  return {
    name: 'clients.gpupool.muster.dev',
    kind: pods,
    selects: OPTED_IN,
    uses: [
      { kind: gpuPools },
      { kind: workloads },
      { kind: workloadProfiles },
      { kind: priorityClasses },
      { kind: pods, verbs: ['list'] },
      { kind: leases, verbs: ['create', 'patch'] },
    ],
    admit: (pod, around) => admit(pod, around, schedulerName),
  };
}
