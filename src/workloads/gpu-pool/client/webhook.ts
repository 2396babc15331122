import { leases, pods } from '../../../api/core-kinds.ts';
import { kindOf } from '../../../api/kind.ts';
import { MAX_LABEL_LENGTH } from '../../../api/names.ts';
import { controllerOf, type Draft, isOwnedBy, type Metadata, type Pod } from '../../../api/objects.ts';
import { isLive } from '../../../common/pods/state.ts';
import { sameJson } from '../../../lib/json.ts';
import type { AdmissionContext, AdmissionResult, Webhook } from '../../../plan/admission.ts';
import { restoreNameOf } from '../../../plan/stored-state.ts';
import { configHash } from '../config-hash.ts';
import { OPTED_IN } from '../names.ts';
import { gpuNodes } from '../node/api.ts';
import { gpuPools } from '../pool/api.ts';
import { withRestoredState } from '../pool/observe.ts';
import { configProblems } from '../pool/validate.ts';
import { configOfPod, revisionFor, rolloutStates } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { isGated } from '../shares/accounting.ts';
import { workloadProfiles, workloads, type WorkloadSpec } from '../workload/api.ts';
import { endpointOf, imageField, injected } from './build.ts';
import { assignmentOf } from './config-assignment.ts';
import { generatedSpec, isInjected, ownerOf } from './observe.ts';
import { reserve } from './reservations.ts';
import { type ClientRequest, unsupportedKeysOf, validate } from './validate.ts';

const priorityClasses = kindOf('scheduling.k8s.io/v1', 'PriorityClass', {
  plural: 'priorityclasses',
  clusterScoped: true,
});

const NO_ENDPOINT =
  "the pod cannot find its worker: give Muster --connection-url, or set the pool's componentConfig.client.operatorEndpoint";

/** The client config that the pod gets. Undefined if the pool has no valid one. */
function revisionOf(pod: Draft<Pod>, request: ClientRequest, context: AdmissionContext) {
  const { pool } = request;
  const stored = rolloutStates.client;
  const state = stored.read(pool) ?? stored.read(withRestoredState(pool, context.cached(gpuNodes)));
  if (!state) {
    // The pool is so new that it has yet to record its config.
    const config = pool.spec?.componentConfig?.client;
    if (!config || configProblems('client', config).length > 0) return undefined;
    return { hash: configHash('client', config), config };
  }
  const owner = controllerOf(pod);
  const workload = owner && context.read(workloads, request.workload.name);
  const assignment = workload && assignmentOf(workload, owner);
  if (!assignment) return revisionFor<'client'>(state);
  const { from, move } = assignment;
  const hasMoved = (each: Pod) =>
    isOwnedBy(each, owner) && isLive(each) && isInjected(each) && configOfPod(each, state) === state.target;
  // A move to a config that has since been withdrawn no longer counts.
  const mayMove = move?.to === state.target && context.cached(pods).filter(hasMoved).length < move.count;
  return revisionFor<'client'>(state, mayMove ? move.to : from);
}

/** As with Kubernetes' own QoS classes, a client whose requests equal its limits gets a higher one. */
function specFor({ share, pool }: ClientRequest): WorkloadSpec {
  const isGuaranteed = sameJson(share.resources.requests, share.resources.limits);
  const qos = isGuaranteed ? 'high' : (pool.spec?.qosConfig?.defaultQoS ?? 'medium');
  return { ...share, qos: share.qos ?? qos };
}

function connectionName({ name, generateName }: Metadata, context: AdmissionContext): string {
  const ending = `-tf-vgpu-${context.suffix('connection')}${context.suffix('connection, continued')}`;
  // A dedicated worker takes this name, which must then fit in a label.
  const start = (generateName || name || 'pod').slice(0, MAX_LABEL_LENGTH - ending.length);
  return start.replace(/[.-]+$/, '') + ending;
}

/** Returns a warning if it cannot be done. */
function raisePriority({ spec }: Draft<Pod>, { share }: ClientRequest, context: AdmissionContext): string[] {
  if (spec.priorityClassName || (share.qos !== 'high' && share.qos !== 'critical')) return [];
  const name = `tensor-fusion-${share.qos}`;
  if (!context.read(priorityClasses, name))
    return [`there is no PriorityClass ${name}, so the pod has the default priority`];
  spec.priorityClassName = name;
  // The API server has filled these in for no class, and refuses a pod in which they contradict its class.
  delete spec.priority;
  delete spec.preemptionPolicy;
  return [];
}

function admit(
  original: Draft<Pod>,
  context: AdmissionContext,
  settings: GpuPoolSettings,
): AdmissionResult<Pod> {
  // A restored client keeps its config, workload and connection. Its pool and its owner may not be back yet.
  if (restoreNameOf(original as Pod) !== undefined && isInjected(original)) return {};
  const { desired: request, cause } = validate(original, context);
  if (!request) return { refusal: cause.message };
  const { pool, cap } = request;
  const [revision, image] = [revisionOf(original, request, context), imageField(request)];
  const needs = `needs a valid spec.componentConfig.client with ${image}`;
  if (!revision?.config[image]) return { refusal: `GPUPool ${pool.metadata.name} ${needs}` };

  const owner = ownerOf(original);
  const isCapped = owner && cap !== undefined;
  const reserved = isCapped ? reserve(owner, cap, context) : undefined;
  if (cap === 0 || (isCapped && !reserved)) return {};

  const connection = { name: connectionName(original.metadata, context), namespace: context.namespace };
  const injection = { request, revision, settings, connection };
  const pod = injected(original, injection);
  if (isGated(pod) && pod.spec.nodeName)
    return {
      refusal: 'spec.nodeName: a local-mode pod runs where its GPUs are; use spec.nodeSelector instead',
    };
  pod.metadata.annotations = {
    ...pod.metadata.annotations,
    ...(request.workload.generated && generatedSpec.write(specFor(request))),
    ...reserved?.annotations,
  };
  const warnings = [
    ...raisePriority(pod, request, context),
    ...(request.share.isLocalGPU || endpointOf(injection) ? [] : [NO_ENDPOINT]),
    ...unsupportedKeysOf(pod).map((key) => `${key} needs TensorFusion's own controllers, and has no effect`),
  ];
  return { object: pod, warnings, claim: reserved?.claim };
}

/** Injects the client into pods that opt in. Their workloads and connections are made later, once the pods exist. */
export function clientWebhook(settings: GpuPoolSettings): Webhook<Pod> {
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
    admit: (pod, context) => admit(pod, context, settings),
  };
}
