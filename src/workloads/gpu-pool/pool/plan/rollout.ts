// One component's rollout: records the spec's config in the stored state, plans the batches, and saves the result.
import { annotationOf, labelOf } from '../../../../api/objects.ts';
import { isDue } from '../../../../common/jobs.ts';
import type { JsonObject } from '../../../../lib/json.ts';
import { earliest, MINUTE, parseTimestamp } from '../../../../lib/time.ts';
import type { Action } from '../../../../plan/actions.ts';
import { type Cause, waiting } from '../../../../plan/cause.ts';
import type { Plan } from '../../../../plan/controller.ts';
import { clientsOf } from '../../client/observe.ts';
import { type ComponentName, configHash } from '../../config-hash.ts';
import { HASH } from '../../names.ts';
import { hypervisorOf } from '../../node/observe.ts';
import { type RolloutState, rolloutStates } from '../../rollout-state.ts';
import type { GpuPool } from '../api.ts';
import { type Observed, progressKeys, type Validated } from '../observe.ts';
import { MAX_CONFIG_BYTES, POLICY_PATH } from '../validate.ts';
import { planBatches } from './batches.ts';
import { clientTargets } from './client-targets.ts';
import { hypervisorTargets, workerTargets } from './targets.ts';

const CLOCK_SKEW = 5 * MINUTE;
const MAX_STATE_BYTES = 3 * MAX_CONFIG_BYTES;

const COMPONENTS = {
  hypervisor: { autoUpdate: 'autoUpdateHypervisor', targetsOf: hypervisorTargets },
  worker: { autoUpdate: 'autoUpdateWorker', targetsOf: workerTargets },
  client: { autoUpdate: 'autoUpdateClient', targetsOf: clientTargets },
} as const;

/** Without a cause, every target has the config `hash`. */
export interface RolloutPlan extends Plan<GpuPool> {
  name: ComponentName;
  hash: string;
  /** In percent. */
  progress: number;
  actions: Action[];
}

/**
 * TensorFusion 1.x labels pods with the hash that Muster computes, so it shows which are behind. The labels of
 * later versions, and of any worker, cannot be compared with it: those pods are taken to be current.
 */
function canReadLabels(name: ComponentName, observed: Observed, hash: string): boolean {
  const { pool, nodes, settings, seen } = observed;
  const status = pool.status?.componentStatus;
  if (name === 'worker' || status?.[name] !== hash) return false;
  if (!status[`${name}ConfigSynced`]) return true;
  const running =
    name === 'client' ? clientsOf(pool, seen) : nodes.map((node) => hypervisorOf(node, settings, seen));
  return running.some((pod) => pod && labelOf(pod, HASH) === hash);
}

/** The state with `config` as its target. */
function withTarget(name: ComponentName, observed: Observed, config: JsonObject): RolloutState {
  const hash = configHash(name, config);
  const state = rolloutStates[name].read(observed.pool);
  if (!state) {
    const inherited = canReadLabels(name, observed, hash) ? undefined : hash;
    return { configs: [{ hash, config }], target: hash, entry: hash, inherited, firstBatch: 0, lastBatch: 0 };
  }
  if (state.target === hash) return state;
  const abandoned = state.finished ? undefined : state.firstBatch;
  const others = state.configs
    .filter((each) => each.hash !== hash)
    .map((each) => (each.hash === state.target ? { ...each, abandoned } : each));
  const configs = [...others, { hash, config }];
  const firstBatch = state.configs.find((each) => each.hash === hash)?.abandoned ?? state.lastBatch + 1;
  return { ...state, configs, target: hash, firstBatch, open: undefined, finished: undefined };
}

/** Drops the configs that nothing uses, then the oldest until it fits. Their pods run on, but would be rebuilt as new. */
function pruned(state: RolloutState, inUse: ReadonlySet<string>): RolloutState {
  const isNeeded = (hash: string) => hash === state.target || hash === state.entry;
  const configs = state.configs.filter(({ hash }) => isNeeded(hash) || inUse.has(hash));
  while (configs.length > 2 && Buffer.byteLength(JSON.stringify(configs)) > MAX_STATE_BYTES) {
    const oldest = configs.findIndex(({ hash }) => !isNeeded(hash));
    configs.splice(oldest, 1);
  }
  return { ...state, configs };
}

/** A time that cannot be read, or that has not come yet, would block the rollout for good. */
function pastTime(text: string | undefined, now: number): number | undefined {
  const time = /^\d{4}-\d\d-\d\dT/.test(text ?? '') ? parseTimestamp(text) : undefined;
  return isDue(time, now + CLOCK_SKEW) ? time : undefined;
}

/** `blocker` stops all replacing, even if the switch is on. Undefined if the pool has never had a valid config for it. */
export function planRollout(
  name: ComponentName,
  validated: Validated,
  blocker?: Cause,
): RolloutPlan | undefined {
  const { pool, configs, policy, seen } = validated;
  const stored = rolloutStates[name].read(pool);
  const config = configs[name];
  const state = config ? withTarget(name, validated, config) : stored;
  if (!state) return undefined;

  const hash = state.target;
  const { autoUpdate, targetsOf } = COMPONENTS[name];
  const isOn = policy[autoUpdate] === true;
  const message = `targets keep an earlier ${name} config while ${autoUpdate} is off`;
  const next = `Set ${POLICY_PATH}.${autoUpdate} to true.`;
  const pause = isOn ? blocker : waiting('AutoUpdateOff', message, { next });
  const [inProgressKey, closedAtKey] = progressKeys(name);
  const isChanged = stored !== undefined && stored.target !== hash;
  const closedAt = isChanged ? undefined : pastTime(annotationOf(pool, closedAtKey), seen.now);
  const targets = targetsOf(validated, state);
  const planned = planBatches({ name, state, targets, policy, pause, closedAt, now: seen.now });

  const entry = planned.finished || !isOn ? hash : planned.state.entry;
  const finished = planned.finished || planned.state.finished;
  const inUse = new Set([...targets.all.map((target) => target.hash), ...(targets.alsoInUse ?? [])]);
  const annotations = rolloutStates[name].write(pruned({ ...planned.state, entry, finished }, inUse));
  const set = (key: string, value: string) => {
    if (value !== (annotationOf(pool, key) ?? '')) annotations[key] = value;
  };
  const hasBegun = isOn || annotationOf(pool, inProgressKey) === hash;
  set(inProgressKey, hasBegun && !planned.finished ? hash : '');
  if (planned.closedAt === undefined) set(closedAtKey, '');
  else if (planned.closedAt !== closedAt) set(closedAtKey, new Date(planned.closedAt).toISOString());

  const percent = Math.floor((100 * planned.done) / targets.all.length) || 0;
  const progress = planned.cause ? Math.min(percent, 99) : 100;
  const wakeAt = earliest(planned.wakeAt, targets.wakeAt);
  return { ...planned, name, hash, progress, wakeAt, commit: { annotations } };
}
