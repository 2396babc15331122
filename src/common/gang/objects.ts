import { canonical } from '../../api/hash.ts';
import { isOwnedBy, type KubeObject, type Resource } from '../../api/objects.ts';
import { applyMergePatch, sameJson, valueAt } from '../../lib/json.ts';
import { formatAmounts, parseQuantity, type ResourceList } from '../../lib/quantity.ts';
import { type Action, keep, patch } from '../../plan/actions.ts';
import { type Event, warningEvent } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { type Gang, minResources } from './gang.ts';
import type { GangObject } from './scheduler.ts';

export const unsupported = (message: string): Event => warningEvent('GangFieldUnsupported', message);

const at = (object: unknown, path: string) => valueAt(object, path.split('.'));
const setting = (path: string, value: unknown) =>
  path.split('.').reduceRight((inner, key) => ({ [key]: inner }), value) as object;

/** Adds to `events` a warning for each field that the installed CRD would prune. */
export function keepObject(object: GangObject, owner: KubeObject, seen: Seen, events: Event[]): Action[] {
  const { kind, owns, newer = [], exact = [] } = object;
  const lost = newer.filter((path) => at(object.draft, path) !== undefined && !seen.serves(kind, path));
  events.push(
    ...lost.map((path) => unsupported(`the installed ${kind.kind} CRD has no ${path}; upgrade it`)),
  );
  const draft = lost
    .map((path) => setting(path, null))
    .reduce(applyMergePatch, object.draft) as GangObject['draft'];

  const live = seen.get(kind, draft.metadata.name ?? '');
  const isStale = (path: string) => !sameJson(canonical(at(live, path)), canonical(at(draft, path)));
  const stale =
    live && isOwnedBy(live, owner.metadata) ? exact.filter((path) => at(draft, path) && isStale(path)) : [];
  const corrected = owns.filter((path) => !lost.includes(path) && !stale.includes(path));
  return [
    keep(kind, draft, { owns: corrected, events: { taken: 'ErrResourceExists' } }),
    ...(live ? stale.map((path) => patch(kind, live, setting(path, at(draft, path)))) : []),
  ];
}

export type PodGroup = Resource<
  { minMember?: number; minResources?: ResourceList; queue?: string } | undefined,
  { phase?: string; conditions?: { type?: string; status?: string; message?: string }[] }
>;

/** A scheduler may write the group back with its amounts respelled, so an equal amount keeps the live spelling. */
export function reservedResources(gang: Gang, live: PodGroup | undefined): ResourceList | undefined {
  const amounts = Object.entries(formatAmounts(minResources(gang))).map(([name, amount]) => {
    const held = live?.spec?.minResources?.[name];
    return [name, parseQuantity(held)?.nanos === parseQuantity(amount)?.nanos ? held : amount];
  });
  return amounts.length > 0 ? (Object.fromEntries(amounts) as ResourceList) : undefined;
}
