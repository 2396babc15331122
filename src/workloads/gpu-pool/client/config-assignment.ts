// Which client config the next pod of an owner gets. The pool writes this on the owner's workload while any of its
// pods is behind, and the webhook reads it.
import * as z from 'zod';
import { isDnsSubdomain } from '../../../api/names.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../../common/validation.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { type Workload, workloads } from '../workload/api.ts';

const PREFIX = 'muster.dev/clients-';
const podCount = z.int().min(0).max(MAX_PODS_PER_WORKLOAD);

/** `count` of an owner's `of` pods may have the hash `to`. `batch` admitted the last `added` of them. */
const move = z.object({ to: z.string(), count: podCount, of: podCount, added: podCount, batch: z.number() });

const schema = z.object({
  /** The UID of the workload that it was written on. On a copy, or after a restore, it does not count. */
  on: z.string().optional(),
  owner: z.object({ kind: z.string(), name: z.string().refine(isDnsSubdomain), uid: z.string() }),
  /** The hash for its pods, apart from those that `move` admits. */
  from: z.string(),
  move: move.optional(),
});

export type ConfigAssignment = z.output<typeof schema>;

export const assignmentKey = (owner: { uid: string }): string => PREFIX + owner.uid;

export function assignmentOf(workload: Workload, owner: { uid: string }): ConfigAssignment | undefined {
  const assignment = jsonAnnotation(assignmentKey(owner), schema).read(workload);
  return !assignment?.on || assignment.on === workload.metadata.uid ? assignment : undefined;
}

export function assignmentsOf(workload: Workload): [key: string, ConfigAssignment][] {
  return Object.keys(workload.metadata.annotations ?? {}).flatMap((key) => {
    const assignment = key.startsWith(PREFIX) && assignmentOf(workload, { uid: key.slice(PREFIX.length) });
    return assignment ? [[key, assignment]] : [];
  });
}

export function assign(workload: Workload, { owner, ...hashes }: ConfigAssignment): Action {
  const { kind, name, uid } = owner;
  const assignment = { on: workload.metadata.uid, owner: { kind, name, uid }, ...hashes };
  return annotate(workloads, workload, jsonAnnotation(assignmentKey(owner), schema).write(assignment));
}
