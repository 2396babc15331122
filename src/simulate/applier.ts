// Carries out one action on a simulation's store, as the engine's applier would on a cluster.
import { isOfKind } from '../api/kind.ts';
import { generatedName } from '../api/names.ts';
import { isTerminating, type KubeObject } from '../api/objects.ts';
import { changes } from '../lib/json.ts';
import { messageOf } from '../lib/user-error.ts';
import type { Action, Call, Keep } from '../plan/actions.ts';
import type { Controller, Verb } from '../plan/controller.ts';
import { NAME_TAKEN, subjectOf, whyCallFailed } from '../plan/refusals.ts';
import {
  adoption,
  assertInScope,
  completed,
  correction,
  hasWantedOwner,
  isOrphanOf,
} from '../plan/resolve.ts';
import type { Refusal } from '../plan/seen.ts';
import { declared } from '../plan/selection.ts';
import { assumeHealthy } from './assumed-health.ts';
import { isWatched, seededSuffix } from './seen.ts';
import type { Simulation } from './simulation.ts';
import type { Manifest } from './store.ts';

export interface Write {
  verb: 'create' | 'update' | 'delete' | 'evict' | 'call' | 'commit' | 'status';
  /** As created or updated; as it was for the rest. */
  object: KubeObject;
}

interface Scope {
  simulation: Simulation;
  controller: Controller;
  resource: KubeObject;
}

type Outcome = 'done' | 'waiting' | Pick<Refusal, 'problem' | 'message'>;

const NEEDS: Partial<Record<Write['verb'], Verb>> = { create: 'create', update: 'patch', delete: 'delete' };

/** RBAC is derived from `uses`, so a cluster would refuse what that leaves out. */
function assertDeclared(action: Action, verb: Write['verb'], { controller, resource }: Scope): void {
  const needs = NEEDS[verb];
  if (!needs || !('kind' in action) || (needs === 'patch' && isOfKind(action.kind, resource))) return;
  if (declared(controller, action.kind).some(({ verbs }) => verbs?.includes(needs))) return;
  throw new Error(
    `the ${controller.name} controller does not declare that it may ${needs} a ${action.kind.kind}`,
  );
}

function write(action: Action, verb: Write['verb'], scope: Scope, change: () => KubeObject): Outcome {
  const { simulation, resource } = scope;
  assertDeclared(action, verb, scope);
  const refusal = simulation.assume.refuse?.(action);
  if (refusal) return refusal;
  simulation.writes.push({ verb, object: change() });
  const reason = verb === 'update' && action.type === 'keep' ? action.events?.updated : action.events?.done;
  if (reason) simulation.announce(resource, { type: 'Normal', reason, message: subjectOf(action).name });
  return 'done';
}

function objection(call: Call, { assume }: Simulation): Outcome | undefined {
  try {
    const reply = assume.reply?.(call);
    const message = reply && whyCallFailed(reply, call);
    return message === undefined ? undefined : { problem: 'failed', message };
  } catch (error) {
    return { problem: 'failed', message: messageOf(error) };
  }
}

function create({ recipe }: Keep, wanted: Manifest, simulation: Simulation): KubeObject {
  const keys = recipe && (recipe.make === 'token' ? [recipe.key] : [recipe.privateKey, recipe.publicKey]);
  const created = simulation.apply({
    ...wanted,
    ...(keys && { data: Object.fromEntries(keys.map((key) => [key, ''])) }),
  });
  assumeHealthy(created, simulation.store, simulation.now, simulation.assume.starts ?? (() => true));
  return created;
}

function performKeep(keep: Keep, scope: Scope): Outcome {
  const { simulation, controller, resource } = scope;
  const { store, assume } = simulation;
  const wanted = completed(keep, resource, controller.uses) as Manifest;
  const { metadata } = wanted;
  metadata.name ??= generatedName(metadata.generateName ?? '', seededSuffix(String(store.version)));
  const live = store.find(wanted);
  if (!live) {
    if (keep.draft.metadata.name) assume.missed?.(keep.kind, metadata.name, metadata.namespace);
    return write(keep, 'create', scope, () => create(keep, wanted, simulation));
  }
  const adopts = !hasWantedOwner(wanted, live);
  if (adopts && !isOrphanOf(resource, wanted, live)) return keep.shared ? 'done' : NAME_TAKEN;
  if (isTerminating(live)) return 'waiting';
  const missed =
    declared(controller, keep.kind).some(({ watch }) => watch) && !isWatched(controller, keep.kind, live);
  const patch = adopts ? adoption(wanted) : correction(keep, wanted, live, missed);
  return patch ? write(keep, 'update', scope, () => store.patch(live, patch) ?? live) : 'done';
}

export function perform(action: Action, scope: Scope): Outcome {
  const { store } = scope.simulation;
  assertInScope(action, scope.resource);
  if (action.type === 'keep') return performKeep(action, scope);
  if (action.type === 'call')
    return objection(action, scope.simulation) ?? write(action, 'call', scope, () => action.endpoint.pod);

  const live = store.find(action.target);
  if (live?.metadata.uid !== action.target.metadata.uid) return 'done';
  if (action.type === 'patch') {
    if (!changes(action.patch, live)) return 'done';
    return write(action, 'update', scope, () => store.patch(live, action.patch) ?? live);
  }
  if (isTerminating(live)) return 'done';
  return write(action, action.type, scope, () => {
    store.delete(live);
    return live;
  });
}
