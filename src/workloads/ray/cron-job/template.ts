// A `jobTemplate` in either of its two forms.
import * as z from 'zod';
import { isLabelKey, isLabelValue } from '../../../api/names.ts';
import type { Metadata } from '../../../api/objects.ts';
import { stringMap } from '../../../api/schema.ts';
import type { Validator } from '../../../common/validation.ts';
import { isObject, sameJson, valueAt } from '../../../lib/json.ts';
import { type RayJobSpec, rayJobSpec } from '../job/api.ts';
import type { RayCronJobSpec } from './api.ts';

type Stored = RayCronJobSpec['jobTemplate'];

export interface JobTemplate extends Pick<Metadata, 'labels' | 'annotations' | 'finalizers'> {
  spec: RayJobSpec;
  /** Of the job's spec, in the RayCronJob. */
  path: string;
}

const jobMetadata = z.strictObject({
  labels: stringMap().optional(),
  annotations: stringMap().optional(),
  finalizers: z.array(z.string()).optional(),
  // A typed client writes this one, as null.
  creationTimestamp: z.null().optional(),
});

export function readTemplate(stored: Stored = {}): JobTemplate {
  if (!stored.spec) return { spec: stored as RayJobSpec, path: 'spec.jobTemplate' };
  const { labels, annotations, finalizers } = jobMetadata.safeParse(stored.metadata).data ?? {};
  return { labels, annotations, finalizers, spec: stored.spec, path: 'spec.jobTemplate.spec' };
}

/** `v` is at the template. The job's spec itself is not checked. */
export function checkTemplate(v: Validator, { spec, metadata = {}, ...beside }: Stored): void {
  if (!spec) {
    if (isObject(metadata.labels) || isObject(metadata.annotations))
      v.add('metadata', `can give labels and annotations only if the job's fields are under ${v.path}.spec`);
    return;
  }
  // The API server fills in the other form's defaults regardless.
  const defaults = rayJobSpec.parse({});
  for (const [field, value] of Object.entries(beside)) {
    if (field in rayJobSpec.shape && !sameJson(value, valueAt(defaults, [field])))
      v.add(field, `is not read beside spec; move it into ${v.path}.spec`);
  }
  if (!v.fits('metadata', metadata, jobMetadata)) return;
  const { labels = {}, annotations = {} } = jobMetadata.parse(metadata);
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(key) || !isLabelValue(value))
      v.add(
        `metadata.labels.${key}`,
        'must be a Kubernetes label: up to 63 letters, digits, "-", "_" and "."',
      );
  }
  for (const key of Object.keys(annotations))
    if (!isLabelKey(key.toLowerCase()))
      v.add(`metadata.annotations.${key}`, "is not a valid annotation's key");
}
