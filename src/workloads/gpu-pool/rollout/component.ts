import type { KubeObject, Pod, Problem } from '../../../api/objects.ts';
import { fieldPath } from '../../../api/schema.ts';
import { whyStuck } from '../../../common/pods/diagnosis.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import type { Action } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { GpuNode } from '../api/node.ts';
import type { GpuPool } from '../api/pool.ts';
import type { Workload } from '../api/workload.ts';
import type { ComponentName } from '../config-hash.ts';
import { type ConfigOf, type Ledger, presumedBatch } from '../ledger.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { podTemplateShape } from '../template.ts';

/** A node, a workload or a client pod. */
export interface Target {
  /** What is named when it blocks, and what decides its age. */
  object: KubeObject;
  /** The hash that it is admitted to, and the batch that admitted it or 0. */
  config: string;
  batch: number;
  /** It runs that config, and is healthy. */
  ready: boolean;
  /** Why it is not ready, if that is known. */
  why?: Cause;
  /** Why it cannot be replaced, to follow its name: `has no owner to replace it`. */
  held?: string;
  /** The user has taken it out of rollouts, so it is not waited for either. */
  skipped: boolean;
}

/** A pool and what belongs to it. */
export interface Estate {
  pool: GpuPool;
  nodes: readonly GpuNode[];
  workloads: readonly Workload[];
  settings: GpuPoolSettings;
  seen: Seen;
}

export interface Fleet<T extends Target = Target> {
  targets: readonly T[];
  /** Hashes that something other than a target still refers to. */
  alsoInUse?: readonly string[];
  /** When `upkeep` will have more to do. */
  wakeAt?: number;
  /** Records that these targets may have the new config. It is safe to stop anywhere within. */
  admit(chosen: readonly T[], batch: number): Action[];
  /** What else there is to do. `rolling`: replacing is allowed. `finished`: nothing is left to replace. */
  upkeep?(state: { rolling: boolean; finished: boolean }): Action[];
}

/** What the rollout procedure needs to know about the hypervisor, the worker or the client. */
export interface Component<C extends ComponentName = ComponentName> {
  name: C;
  /** Fields are relative to the component's block. */
  problems(config: ConfigOf<C>): Problem[];
  /** The hash labels of its pods, if TensorFusion 1.x would have made them of the config alone. */
  podHashes?(estate: Estate): (string | undefined)[];
  fleet(estate: Estate, ledger: Ledger): Fleet;
}

export const SKIP = 'muster.dev/skip-rollout';

export const isSkipped = ({ metadata }: KubeObject): boolean => metadata.annotations?.[SKIP] === 'true';

/** Only a batch gives a pod a config that is still unproven. */
export function podTarget(pod: Pod, config: string, ledger: Ledger): Target {
  const batch = config === ledger.entry ? 0 : presumedBatch(config, ledger);
  return { object: pod, config, batch, ready: isAvailable(pod), why: whyStuck(pod), skipped: isSkipped(pod) };
}

/** `build` makes the pod from a template that has the right shape; each of its containers needs an image. */
export function templateProblems(
  config: { podTemplate?: unknown },
  build: () => { containers: readonly { name: string; image?: string }[] },
): Problem[] {
  const issues = podTemplateShape.nullish().safeParse(config.podTemplate).error?.issues ?? [];
  if (issues.length > 0)
    return issues.map(({ path, message }) => ({ field: fieldPath(['podTemplate', ...path]), message }));
  return build()
    .containers.filter(({ image }) => !image)
    .map(({ name }) => ({
      field: name === 'vector' ? 'vectorImage' : 'image',
      message: `container ${name} has no image; give it one here or in podTemplate`,
    }));
}
