import type { Controller } from '../model/controller.ts';
import type { ResourceDefinition } from '../model/crd.ts';
import { isOfKind } from '../model/kind.ts';
import type { KubeObject } from '../model/objects.ts';
import { isSelected } from '../model/selection.ts';

/** All that the inspecting commands know of workloads. */
export interface Planners {
  controllers: readonly Controller[];
  definitions: readonly ResourceDefinition[];
}

/** Whether an object is of a kind that users write, rather than one that a controller merely looks after. */
export function isWorkload(
  { definitions }: Planners,
  object: Pick<KubeObject, 'apiVersion' | 'kind'>,
): boolean {
  return definitions.some(({ kind }) => isOfKind(kind, object));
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
