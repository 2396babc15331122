// One component's rollout, from the pool's spec to its annotations, status and actions.
import type { ConditionUpdate } from '../../../api/conditions.ts';
import { annotationOf, type Problem } from '../../../api/objects.ts';
import { earliest, MINUTE, parseTimestamp } from '../../../lib/time.ts';
import type { Action } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import type { PoolStatus } from '../api/pool.ts';
import type { ComponentName } from '../config-hash.ts';
import { tf } from '../labels.ts';
import { ledgerKey, ledgerOf } from '../ledger.ts';
import { switchedOff } from './causes.ts';
import type { Component, Estate } from './component.ts';
import type { Policy } from './policy.ts';
import { takeTurn } from './procedure.ts';
import { MAX_CONFIG_BYTES, pruned, recorded } from './recording.ts';

const CLOCK_SKEW = 5 * MINUTE;

export interface Rollout {
  annotations: Record<string, string>;
  actions: Action[];
  status: NonNullable<PoolStatus['componentStatus']>;
  condition: ConditionUpdate;
  cause?: Cause;
  event?: Event;
  wakeAt?: number;
}

export const progressKeys = (name: ComponentName): [string, string] => [
  tf(`${name}-update-in-progress`),
  tf(`${name}-batch-update-last-time`),
];

export const syncedCondition = (name: ComponentName): string =>
  `${name.charAt(0).toUpperCase()}${name.slice(1)}Synced`;

export function configProblems(component: Component, { pool }: Pick<Estate, 'pool'>): Problem[] {
  const path = `spec.componentConfig.${component.name}`;
  const config = pool.spec?.componentConfig?.[component.name];
  if (!config) {
    const message = 'is required once the pool has had one; put it back';
    return pool.spec?.componentConfig && ledgerOf(pool, component.name) ? [{ field: path, message }] : [];
  }
  if (Buffer.byteLength(JSON.stringify(config)) > MAX_CONFIG_BYTES)
    return [
      { field: path, message: `may take ${MAX_CONFIG_BYTES} bytes of JSON; move long text into a ConfigMap` },
    ];
  return component.problems(config).map(({ field, message }) => ({ field: `${path}.${field}`, message }));
}

/** A time that cannot be read, or that has not come yet, would block the rollout for good. */
function credibleTime(text: string | undefined, now: number): number | undefined {
  const time = /^\d{4}-\d\d-\d\dT/.test(text ?? '') ? parseTimestamp(text) : undefined;
  return time !== undefined && time <= now + CLOCK_SKEW ? time : undefined;
}

/** `hold` stops all replacing, whatever the switch says. Undefined if the pool has never had a valid config for it. */
export function planRollout(
  component: Component,
  estate: Estate,
  { policy, hold, invalid }: { policy: Policy; hold: Cause | undefined; invalid: boolean },
): Rollout | undefined {
  const { pool, seen } = estate;
  const { name } = component;
  const [inProgressKey, closedAtKey] = progressKeys(name);
  const before = ledgerOf(pool, name);
  const ledger = recorded(component, estate, invalid);
  if (!ledger) return undefined;

  const fleet = component.fleet(estate, ledger);
  const changed = before !== undefined && before.target !== ledger.target;
  const closedAt = changed ? undefined : credibleTime(annotationOf(pool, closedAtKey), seen.now);
  const isOn = policy.isOn(name);
  const pause = isOn ? hold : switchedOff(name);
  const turn = takeTurn({ component: name, ledger, fleet, policy, pause, closedAt, now: seen.now });

  const entry = turn.finished || !isOn ? ledger.target : turn.ledger.entry;
  const finished = turn.finished || turn.ledger.finished;
  const inUse = new Set([...fleet.targets.map(({ config }) => config), ...(fleet.alsoInUse ?? [])]);
  const annotations = {
    [ledgerKey(name)]: JSON.stringify(pruned({ ...turn.ledger, entry, finished }, inUse)),
  };
  const note = (key: string, value: string) => {
    if (value !== (annotationOf(pool, key) ?? '')) annotations[key] = value;
  };
  const hasBegun = isOn || annotationOf(pool, inProgressKey) === ledger.target;
  note(inProgressKey, hasBegun && !turn.finished ? ledger.target : '');
  if (turn.closedAt === undefined) note(closedAtKey, '');
  else if (turn.closedAt !== closedAt) note(closedAtKey, new Date(turn.closedAt).toISOString());

  const synced = turn.finished && !turn.cause;
  const progress = synced ? 100 : Math.min(Math.floor((100 * turn.done) / fleet.targets.length) || 0, 99);
  const { reason = 'Synced', message = `every target has config ${ledger.target}` } = turn.cause ?? {};
  return {
    ...turn,
    annotations,
    wakeAt: earliest(turn.wakeAt, fleet.wakeAt),
    status: {
      [name]: ledger.target,
      [`${name}UpdateProgress`]: progress || undefined,
      [`${name}ConfigSynced`]: synced || undefined,
    },
    condition: {
      type: syncedCondition(name),
      status: synced,
      reason,
      message,
      observedGeneration: pool.metadata.generation,
    },
  };
}
