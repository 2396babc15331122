// Carries out one action on a simulation's store, as the engine's applier would on a cluster.
import { isOfKind } from '../api/kind.ts';
import { generatedName } from '../api/names.ts';
import type { Draft, KubeObject } from '../api/objects.ts';
import { messageOf } from '../lib/user-error.ts';
import type { Action, Call, SecretGenerator } from '../plan/actions.ts';
import type { Controller, Verb } from '../plan/controller.ts';
import { assertCallSucceeded, CallFailed, NAME_TAKEN, subjectOf } from '../plan/refusals.ts';
import { resolveAction } from '../plan/resolve.ts';
import type { Refusal } from '../plan/seen.ts';
import { declared } from '../plan/selection.ts';
import { assumeHealthy } from './assumed-health.ts';
import { seededSuffix } from './seen.ts';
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

type Outcome = 'done' | 'waiting' | Omit<Refusal, 'action' | 'since'>;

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

function callFailure(call: Call, { assume }: Simulation): Outcome | undefined {
  try {
    const reply = assume.reply?.(call);
    if (reply) assertCallSucceeded(call, reply);
    return undefined;
  } catch (error) {
    const replyStatus = error instanceof CallFailed ? error.replyStatus : undefined;
    return { problem: 'failed', message: messageOf(error), replyStatus };
  }
}

function create(draft: Draft, generator: SecretGenerator | undefined, simulation: Simulation): KubeObject {
  const { store, now, assume } = simulation;
  const { generateName = '', name = generatedName(generateName, seededSuffix(String(store.version))) } =
    draft.metadata;
  const keys =
    generator && (generator.make === 'token' ? [generator.key] : [generator.privateKey, generator.publicKey]);
  const created = simulation.apply({
    ...draft,
    metadata: { ...draft.metadata, name },
    ...(keys && { data: Object.fromEntries(keys.map((key) => [key, ''])) }),
  } as Manifest);
  assumeHealthy(created, store, now, assume.starts ?? (() => true));
  return created;
}

export function perform(action: Action, scope: Scope): Outcome {
  const { simulation, controller, resource } = scope;
  const { store, assume } = simulation;
  const resolution = resolveAction(action, {
    controller,
    resource,
    find(kind, name, namespace) {
      const live = store.get(kind, name, namespace);
      if (!live && action.type === 'keep' && action.draft.metadata.name)
        assume.missed?.(kind, name, namespace);
      return live;
    },
    refresh(target) {
      const live = store.find(target);
      return live?.metadata.uid === target.metadata.uid ? live : undefined;
    },
  });
  switch (resolution.type) {
    case 'nothing':
      return 'done';
    case 'wait':
      return 'waiting';
    case 'refuse':
      return NAME_TAKEN;
    case 'create':
      return write(action, 'create', scope, () => create(resolution.draft, resolution.generate, simulation));
    case 'patch':
      // OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owner.
      if (resolution.adopts) assertDeclared(action, 'delete', scope);
      return write(
        action,
        'update',
        scope,
        () => store.patch(resolution.target, resolution.patch) ?? resolution.target,
      );
    case 'call':
      return (
        callFailure(resolution, simulation) ?? write(action, 'call', scope, () => resolution.endpoint.pod)
      );
    default:
      return write(action, resolution.type, scope, () => {
        const live = store.find(resolution.target) ?? resolution.target;
        if ('force' in resolution && resolution.force)
          store.patch(live, { metadata: { deletionGracePeriodSeconds: 0 } });
        store.delete(live);
        return live;
      });
  }
}
