// Which client config the next pod of an owner gets. The pool writes this on the owner's workload while any of its
// pods is behind, and the webhook reads it.
import * as z from 'zod';
import { isDnsSubdomain } from '../../../api/names.ts';
import { annotationOf } from '../../../api/objects.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../../common/validation.ts';
import { parseJson } from '../../../lib/json.ts';
import type { Workload } from '../api/workload.ts';
import type { Ledger } from '../ledger.ts';

const PREFIX = 'muster.dev/clients-';
const podCount = z.int().min(0).max(MAX_PODS_PER_WORKLOAD);

const allotmentSchema = z.object({
  /** The UID of the workload that it was written on. On a copy, or after a restore, it does not count. */
  on: z.string().optional(),
  owner: z.object({ kind: z.string(), name: z.string().refine(isDnsSubdomain), uid: z.string() }),
  /** The hash for its pods, apart from those that `move` admits. */
  from: z.string(),
  /** `count` of its `of` pods may have the hash `to`; `batch` admitted the last `added` of them. */
  move: z
    .object({ to: z.string(), count: podCount, of: podCount, added: podCount, batch: z.number() })
    .optional(),
});

export type Allotment = z.output<typeof allotmentSchema>;

export const allotmentKey = (owner: { uid: string }): string => PREFIX + owner.uid;

function parse(workload: Workload, key: string): Allotment | undefined {
  const allotment = allotmentSchema.safeParse(parseJson(annotationOf(workload, key))).data;
  return !allotment?.on || allotment.on === workload.metadata.uid ? allotment : undefined;
}

export function allotmentOf(workload: Workload, owner: { uid: string }): Allotment | undefined {
  return parse(workload, allotmentKey(owner));
}

export function allotmentsOf(workload: Workload): [key: string, Allotment][] {
  return Object.keys(workload.metadata.annotations ?? {}).flatMap((key): [string, Allotment][] => {
    const allotment = key.startsWith(PREFIX) ? parse(workload, key) : undefined;
    return allotment ? [[key, allotment]] : [];
  });
}

/** `podsWith` counts the owner's pods that have a hash. A move to a config since withdrawn no longer counts. */
export function allottedHash(
  allotment: Allotment | undefined,
  ledger: Ledger,
  podsWith: (hash: string) => number,
): string {
  if (!allotment) return ledger.entry;
  const { from, move } = allotment;
  return move?.to === ledger.target && move.to !== from && podsWith(move.to) < move.count ? move.to : from;
}
