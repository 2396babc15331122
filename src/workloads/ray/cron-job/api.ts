import * as z from 'zod';
import { defineResource } from '../../../api/crd.ts';
import { kindOf } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { freeForm, optional } from '../../../api/schema.ts';
import { rayJobSpec } from '../job/api.ts';

/** Up to KubeRay 1.7 this is the job's spec itself. From 1.8 it has `metadata` and `spec`, as in a CronJob. */
const jobTemplate = rayJobSpec.extend({
  spec: rayJobSpec.optional().describe('The spec of each RayJob, in place of the fields beside this one.'),
  metadata: z
    .record(z.string(), freeForm())
    .optional()
    .describe(
      'Beside spec, the labels and annotations of each RayJob. Without spec, the metadata of its Ray job.',
    ),
});

export const rayCronJobSpec = z.object({
  schedule: z.string().describe('Five cron fields, a descriptor such as @daily, or "@every <duration>".'),
  timeZone: z
    .string()
    .min(1)
    .optional()
    .describe("The schedule's time zone, such as Europe/Paris. The operator's own if unset."),
  suspend: optional.boolean('Starts no new job. Jobs that exist are left alone.'),
  jobTemplate: jobTemplate.describe('Each RayJob: its metadata and spec, or just its spec.'),
});

const rayCronJobStatus = z.object({
  lastScheduleTime: optional.dateTime('The last tick for which a RayJob was created.'),
  conditions: optional.conditions('Holds Stalled while no job can be created, and Suspended.'),
});

export type RayCronJobSpec = z.input<typeof rayCronJobSpec>;
export type RayCronJob = Resource<RayCronJobSpec, z.input<typeof rayCronJobStatus>>;

export const rayCronJobs = kindOf<RayCronJob>('ray.io/v1', 'RayCronJob');

export const rayCronJobDefinition = defineResource(rayCronJobs, {
  description: 'Creates a RayJob on a schedule.',
  categories: ['all'],
  spec: rayCronJobSpec,
  status: rayCronJobStatus,
  columns: [
    ['schedule', 'string', '.spec.schedule'],
    ['timezone', 'string', '.spec.timeZone'],
    ['last schedule', 'date', '.status.lastScheduleTime'],
    ['age', 'date', '.metadata.creationTimestamp'],
    ['suspend', 'boolean', '.spec.suspend'],
  ],
});
