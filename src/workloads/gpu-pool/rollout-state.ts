// Only the pool reads `componentConfig`. It stores each valid config, by its hash, in an annotation on itself, and each
// target names the hash that it is admitted to. So a lost pod is rebuilt as it was, and whoever may edit a workload
// can choose among the pool's configs but cannot write one.
import * as z from 'zod';
import { annotationOf, type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import { jsonAnnotation } from '../../common/annotations.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { ComponentName } from './config-hash.ts';
import { BUILT_FROM, HASH } from './names.ts';
import type { ComponentConfig } from './pool/api.ts';

const stateSchema = z.object({
  /** Oldest first. */
  configs: z.array(
    z.object({
      hash: z.string(),
      config: z.custom<JsonObject>(isObject),
      /** The `firstBatch` of a rollout that was abandoned, so that going back to it is still gated on its targets. */
      abandoned: z.number().optional(),
    }),
  ),
  /** The hash that is being rolled out, or was last. */
  target: z.string(),
  /** The hash that a new node, workload or pod gets. It becomes `target` once one batch of that is healthy. */
  entry: z.string(),
  /** The hash that TensorFusion's pods are taken to have, where their own labels cannot be read. */
  inherited: z.string().optional(),
  /** Batches are numbered by when they began. Those from this number on belong to the rollout of `target`. */
  firstBatch: z.number(),
  lastBatch: z.number(),
  /** The rollout of `target` has reached all that it could. */
  finished: z.boolean().optional(),
  /** While batch `lastBatch` is under way: its size, or 0 once it has all its members. */
  open: z.number().optional(),
});

export type RolloutState = z.output<typeof stateSchema>;

export const rolloutStates = {
  hypervisor: jsonAnnotation('muster.dev/hypervisor-rollout', stateSchema),
  worker: jsonAnnotation('muster.dev/worker-rollout', stateSchema),
  client: jsonAnnotation('muster.dev/client-rollout', stateSchema),
};

export function hasConfig(state: RolloutState, hash: string | undefined): hash is string {
  return state.configs.some((each) => each.hash === hash);
}

export interface Revision<C extends ComponentName> {
  hash: string;
  config: ComponentConfig[C];
}

/** The config with this hash, or failing that the one for new targets. */
export function revisionFor<C extends ComponentName>(state: RolloutState, wanted?: string): Revision<C> {
  const hash = hasConfig(state, wanted) ? wanted : state.entry;
  return { hash, config: state.configs.find((each) => each.hash === hash)?.config ?? {} } as Revision<C>;
}

/** On a GPUNode or a workload: `<hash>`, or `<hash>/<batch>` once a rollout has admitted it. */
export const ADMITTED = 'muster.dev/admitted-config';

export function admissionOf(target: KubeObject): { hash: string; batch: number } | undefined {
  const [hash, batch] = annotationOf(target, ADMITTED)?.split('/') ?? [];
  return hash ? { hash, batch: Number(batch) || 0 } : undefined;
}

export const admittedTo = (hash: string, batch = 0) => ({ [ADMITTED]: batch ? `${hash}/${batch}` : hash });

/**
 * The batch of a target that runs `hash` and has no record of its admission, as after `kubectl replace`. It counts as
 * the latest, so that a rollout which it has halted stays halted.
 */
export function presumedBatch(hash: string | undefined, state: RolloutState): number {
  return hash === state.target && !state.finished ? state.lastBatch : 0;
}

/** The hash of the config that a hypervisor or client pod runs. */
export function configOfPod(pod: Pod, state: RolloutState): string {
  const label = labelOf(pod, HASH) ?? '';
  return annotationOf(pod, BUILT_FROM) ?? (hasConfig(state, label) ? label : (state.inherited ?? label));
}
