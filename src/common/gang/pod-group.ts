// What the two kinds named PodGroup have in common.
import type { Resource } from '../../api/objects.ts';
import { formatAmounts, parseQuantity, type ResourceList } from '../../lib/quantity.ts';
import { type Gang, minResources } from './gang.ts';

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
