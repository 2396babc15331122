// What the commands ask about any object: which controller runs it, what it is called, which pods it holds.
import { pods } from '../api/core-kinds.ts';
import type { ResourceDefinition } from '../api/crd.ts';
import { isOfKind, type Kind, resourceNameOf } from '../api/kind.ts';
import type { KubeObject, Pod } from '../api/objects.ts';
import type { Controller } from '../plan/controller.ts';
import { isSelected } from '../plan/selection.ts';

/** All that the inspecting commands know of workloads. */
export interface Planners {
  controllers: readonly Controller[];
  definitions: readonly ResourceDefinition[];
}

type Typed = Pick<KubeObject, 'apiVersion' | 'kind'>;

export function isDefinedBy(definitions: readonly ResourceDefinition[], object: Typed): boolean {
  return definitions.some(({ kind }) => isOfKind(kind, object));
}

/** Of a kind that Muster both defines and runs: not a pod that it manages, nor a record such as a GPU. */
export function isWorkload({ definitions, controllers }: Planners, object: Typed): boolean {
  return isDefinedBy(definitions, object) && controllers.some(({ kind }) => isOfKind(kind, object));
}

export function controllersOf({ controllers }: Planners, kind: Kind): Controller[] {
  return controllers.filter((each) => resourceNameOf(each.kind) === resourceNameOf(kind));
}

export function workloadDefinitions(planners: Planners): ResourceDefinition[] {
  return planners.definitions.filter(({ kind }) => controllersOf(planners, kind).length > 0);
}

/** The controller of an object's kind, even if it leaves this one alone. */
export function controllerFor({ controllers }: Planners, object: KubeObject): Controller | undefined {
  const all = controllers.filter(
    ({ kind, selects = {} }) => isOfKind(kind, object) && isSelected(object, selects),
  );
  return all.find((controller) => controller.manages?.(object) !== false) ?? all[0];
}

/** False if Muster leaves the object to another controller. */
export function isManaged(planners: Planners, object: KubeObject): boolean {
  return controllerFor(planners, object)?.manages?.(object) !== false;
}

/** In that namespace, or in none. Without a namespace, everything is visible. */
export function isVisibleFrom(namespace: string | undefined, { metadata }: KubeObject): boolean {
  return !namespace || (metadata.namespace ?? namespace) === namespace;
}

export function titleOf({ kind, metadata }: { kind: string; metadata: { name?: string } }): string {
  return `${kind}/${metadata.name}`;
}

export const podsAmong = (objects: readonly KubeObject[]): Pod[] =>
  objects.filter((each) => isOfKind(pods, each));
