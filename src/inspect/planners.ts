import type { ResourceDefinition } from '../api/crd.ts';
import { isOfKind, resourceNameOf } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';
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

/** Of a kind that Muster both defines and runs: neither a pod that it looks after, nor a mere record such as a GPU. */
export function isWorkload({ definitions, controllers }: Planners, object: Typed): boolean {
  return isDefinedBy(definitions, object) && controllers.some(({ kind }) => isOfKind(kind, object));
}

export function workloadDefinitions({ definitions, controllers }: Planners): ResourceDefinition[] {
  return definitions.filter((each) =>
    controllers.some(({ kind }) => resourceNameOf(kind) === resourceNameOf(each.kind)),
  );
}

/** The controller of an object's kind, even if it leaves this one alone. */
export function controllerFor({ controllers }: Planners, object: KubeObject): Controller | undefined {
  const all = controllers.filter(
    ({ kind, selects }) => isOfKind(kind, object) && isSelected(object, selects ?? {}),
  );
  return all.find((controller) => controller.manages?.(object) !== false) ?? all[0];
}

export function titleOf({ kind, metadata }: { kind: string; metadata: { name?: string } }): string {
  return `${kind}/${metadata.name}`;
}
