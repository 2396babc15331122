// A worker's revision is `<hash of the pool's worker config>-<fingerprint of the workload's spec>`, in its hash label.
// TensorFusion's labels have no such parts, so the workload notes which revision each stood for when it was first seen.
import * as z from 'zod';
import { specHash } from '../../../api/hash.ts';
import { annotationOf, labelOf, type Pod } from '../../../api/objects.ts';
import { parseJson } from '../../../lib/json.ts';
import type { Workload } from '../api/workload.ts';
import { HASH } from '../labels.ts';
import { admissionOf, holds, type Ledger, presumedBatch } from '../ledger.ts';

export const ADOPTED = 'muster.dev/adopted-workers';

const adoptions = z.record(z.string(), z.string());
const labelOn = (pod: Pod) => labelOf(pod, HASH) ?? '';
const isOurs = (label: string) => label.includes('-');

export const configOfRevision = (revision: string | undefined): string | undefined => revision?.split('-')[0];
export const specOfRevision = (revision: string | undefined): string | undefined => revision?.split('-')[1];

/** Of the stored fields that shape a worker; scaling restarts none. */
export function specFingerprint({ spec }: Workload): string {
  const { poolName, resources, qos, gpuModel, gpuCount, nodeAffinity } = spec ?? {};
  return specHash({ poolName, resources, qos, gpuModel, gpuCount, nodeAffinity });
}

/** The revision that Muster last gave it, which outlasts its annotations. */
function lastRevision({ status }: Workload): string | undefined {
  return isOurs(status?.podTemplateHash ?? '') ? status?.podTemplateHash : undefined;
}

/** Undefined for a workload that is new to Muster or to the pool. */
export function admissionOfWorkload(
  workload: Workload,
  workers: readonly Pod[],
  ledger: Ledger,
): ReturnType<typeof admissionOf> {
  const noted = admissionOf(workload);
  if (noted) return noted;
  // The status may be behind the pods, or gone with the workload that first had them.
  const hasTarget = workers.some((pod) => configOfRevision(labelOn(pod)) === ledger.target);
  const hash = hasTarget ? ledger.target : configOfRevision(lastRevision(workload));
  return holds(ledger, hash) ? { hash, batch: presumedBatch(hash, ledger) } : undefined;
}

/** Gives undefined for a pod of TensorFusion's that is yet to be adopted. */
export function revisionsOf(workload: Workload): (pod: Pod) => string | undefined {
  const adopted = new Map(
    Object.entries(adoptions.safeParse(parseJson(annotationOf(workload, ADOPTED))).data ?? {}),
  );
  return (pod) =>
    isOurs(labelOn(pod)) ? labelOn(pod) : (adopted.get(labelOn(pod)) ?? lastRevision(workload));
}

/** The annotation that accounts for TensorFusion's pods, taking those not seen before to be `current`. */
export function adoptionsFor(workload: Workload, workers: readonly Pod[], current: string): string | null {
  const revisionOf = revisionsOf(workload);
  const foreign = workers.filter((pod) => !isOurs(labelOn(pod)));
  const entries = foreign.map((pod): [string, string] => [labelOn(pod), revisionOf(pod) ?? current]);
  return entries.length > 0
    ? JSON.stringify(Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1))))
    : null;
}
