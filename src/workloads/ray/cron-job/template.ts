// A `jobTemplate` in either of its two forms.
import * as z from 'zod';
import { isLabelKey, isLabelValue } from '../../../api/names.ts';
import { stringMap } from '../../../api/schema.ts';
import { DO_NOT_EVICT } from '../../../common/drains/settings.ts';
import { FORCE_DELETE_AFTER, JOB_SETTINGS } from '../../../common/recovery/settings.ts';
import type { Validator } from '../../../common/validation.ts';
import { isObject, sameJson, valueAt } from '../../../lib/json.ts';
import { type RayJobSpec, rayJobSpec } from '../job/api.ts';
import { EXPAND } from '../job/names.ts';
import type { RayCronJob, RayCronJobSpec } from './api.ts';

type Stored = RayCronJobSpec['jobTemplate'];

const jobMetadata = z.strictObject({
  labels: stringMap().optional(),
  annotations: stringMap().optional(),
  finalizers: z.array(z.string()).optional(),
  // A typed client writes this one, as null.
  creationTimestamp: z.null().optional(),
});

/** The jobs' spec, and its path in the RayCronJob. */
export function readTemplate(stored: Stored = {}): { spec: RayJobSpec; path: string } {
  if (stored.spec) return { spec: stored.spec, path: 'spec.jobTemplate.spec' };
  return { spec: stored as RayJobSpec, path: 'spec.jobTemplate' };
}

/** The older form has no annotations, so these of the RayCronJob's own are passed on. */
const PASSED_ON = [EXPAND, DO_NOT_EVICT, FORCE_DELETE_AFTER, ...JOB_SETTINGS];

export function metadataForJobs({ metadata, spec }: RayCronJob) {
  const given = spec?.jobTemplate?.spec && jobMetadata.safeParse(spec.jobTemplate.metadata).data;
  const { labels = {}, annotations, finalizers } = given ?? {};
  const passed = Object.entries(metadata.annotations ?? {}).filter(([key]) => PASSED_ON.includes(key));
  return { labels, annotations: { ...Object.fromEntries(passed), ...annotations }, finalizers };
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
