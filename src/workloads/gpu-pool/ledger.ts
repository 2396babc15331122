// Only the pool reads `componentConfig`. It records each valid config, by its hash, in a ledger on itself, and each
// target names the hash that it is admitted to. So a lost pod is rebuilt as it was, and whoever may edit a workload
// can choose among the pool's configs but cannot write one.
import * as z from 'zod';
import { annotationOf, labelOf, type Metadata } from '../../api/objects.ts';
import { isObject, parseJson } from '../../lib/json.ts';
import type { ComponentConfig, GpuPool } from './api/pool.ts';
import type { ComponentName } from './config-hash.ts';
import { HASH } from './labels.ts';

/** On a GPUNode or a workload: `<hash>`, or `<hash>/<batch>` once a rollout has admitted it. */
export const ADMITTED = 'muster.dev/admitted-config';
/** On the hypervisor and client pods that Muster built, which tells them from TensorFusion's. */
export const BUILT_FROM = 'muster.dev/config';

const ledgerSchema = z.object({
  /** Oldest first. */
  configs: z.array(
    z.object({
      hash: z.string(),
      config: z.custom<Record<string, unknown>>(isObject),
      /** The `firstBatch` of a rollout that was abandoned, so that going back to it is still gated on its targets. */
      abandoned: z.number().optional(),
    }),
  ),
  /** The hash that is being rolled out, or was last. */
  target: z.string(),
  /** The hash that a new target gets. During a rollout, `target` earns this by passing one batch. */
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

export type Ledger = z.output<typeof ledgerSchema>;
export type ConfigOf<C extends ComponentName> = NonNullable<ComponentConfig[C]>;

export const ledgerKey = (component: ComponentName): string => `muster.dev/${component}-rollout`;

const parsed = new WeakMap<object, Map<ComponentName, Ledger | undefined>>();

/** Every node and workload reads this on each of its passes, so it is parsed once for each version of the pool. */
export function ledgerOf(pool: GpuPool, component: ComponentName): Ledger | undefined {
  const known = parsed.get(pool) ?? new Map<ComponentName, Ledger | undefined>();
  parsed.set(pool, known);
  if (!known.has(component))
    known.set(component, ledgerSchema.safeParse(parseJson(annotationOf(pool, ledgerKey(component)))).data);
  return known.get(component);
}

export function holds(ledger: Ledger, hash: string | undefined): hash is string {
  return ledger.configs.some((each) => each.hash === hash);
}

export interface Revision<C extends ComponentName> {
  hash: string;
  config: ConfigOf<C>;
}

/** The config with this hash, or failing that the one for new targets. */
export function revisionFor<C extends ComponentName>(ledger: Ledger, hash: string | undefined): Revision<C> {
  const wanted = holds(ledger, hash) ? hash : ledger.entry;
  return {
    hash: wanted,
    config: ledger.configs.find((each) => each.hash === wanted)?.config ?? {},
  } as Revision<C>;
}

export function admissionOf(target: { metadata: Metadata }): { hash: string; batch: number } | undefined {
  const [hash, batch] = annotationOf(target, ADMITTED)?.split('/') ?? [];
  return hash ? { hash, batch: Number(batch) || 0 } : undefined;
}

/**
 * The batch of a target that runs `hash` and has no record of its admission, as after `kubectl replace`. It counts as
 * the latest, so that a rollout which it has halted stays halted.
 */
export function presumedBatch(hash: string | undefined, ledger: Ledger): number {
  return hash === ledger.target && !ledger.finished ? ledger.lastBatch : 0;
}

export const formatAdmission = (hash: string, batch: number): string => (batch ? `${hash}/${batch}` : hash);

/** The hash of the config that a hypervisor or client pod runs. */
export function configOfPod(pod: { metadata: Metadata }, ledger: Ledger): string {
  const label = labelOf(pod, HASH) ?? '';
  return annotationOf(pod, BUILT_FROM) ?? (holds(ledger, label) ? label : (ledger.inherited ?? label));
}
