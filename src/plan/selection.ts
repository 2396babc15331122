import { isSameResource, type Kind } from '../api/kind.ts';
import { isOwnedBy, type KubeObject, labelOf } from '../api/objects.ts';
import { type Access, type Controller, MANAGED_LABEL } from './controller.ts';
import type { Index } from './seen.ts';

/** Objects with a label, and if given its value; without a label, all objects. */
export interface Selector {
  label?: string;
  value?: string;
}

export function selectorOf(watch: NonNullable<Access['watch']>): Selector {
  if (watch === 'all') return {};
  return watch === 'ours' ? { label: MANAGED_LABEL } : watch;
}

export function isSelected(object: KubeObject, { label, value }: Selector): boolean {
  if (label === undefined) return true;
  const actual = labelOf(object, label);
  return actual !== undefined && (value === undefined || actual === value);
}

export function isIndexedBy(object: KubeObject, by: Index): boolean {
  if (by === 'all') return true;
  return 'owner' in by ? isOwnedBy(object, { uid: by.owner }) : isSelected(object, by);
}

/** All that a controller declares, starting with its own kind. */
export function accessOf({ kind, selects, uses }: Controller): Access[] {
  return [{ kind, watch: selects ?? 'all' }, ...uses];
}

/** A controller's declarations for one kind. Throws if it has none, since RBAC would not cover the request. */
export function declared(controller: Controller, kind: Kind): Access[] {
  const all = accessOf(controller).filter((access) => isSameResource(access.kind, kind));
  if (all.length === 0)
    throw new Error(`the ${controller.name} controller does not declare ${kind.kind} in \`uses\``);
  return all;
}

/** The namespace in which a resource finds a kind: its own if it has one, whatever it asked for. */
export function scopeOf(resource: KubeObject, kind: Kind, asked?: string): string | undefined {
  return kind.clusterScoped ? undefined : (resource.metadata.namespace ?? asked);
}

/** Whether one of the controller's watches selects the object. */
export function isWatched(controller: Controller, kind: Kind, object: KubeObject): boolean {
  return declared(controller, kind).some(({ watch }) => watch && isSelected(object, selectorOf(watch)));
}
