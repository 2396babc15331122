import * as z from 'zod';
import type { ResourceDefinition } from '../../../api/crd.ts';
import type { Kind } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { conditions, dateTime } from '../../../api/schema.ts';
import { rayJobSpec } from '../job/api.ts';

export const rayCronJobSpec = z.object({
  schedule: z.string().describe('Five cron fields, a descriptor such as @daily, or "@every <duration>".'),
  timeZone: z
    .string()
    .min(1)
    .optional()
    .describe("The schedule's time zone, such as Europe/Paris. The operator's own if unset."),
  suspend: z.boolean().optional().describe('Starts no new job. Jobs that exist are left alone.'),
  jobTemplate: rayJobSpec.describe('The spec of each RayJob.'),
});

const rayCronJobStatus = z.object({
  lastScheduleTime: dateTime().optional().describe('The last tick for which a RayJob was created.'),
  conditions: conditions().optional().describe('Holds Stalled while no job can be created, and Suspended.'),
});

export type RayCronJobSpec = z.input<typeof rayCronJobSpec>;
export type RayCronJob = Resource<RayCronJobSpec, z.input<typeof rayCronJobStatus>>;

export const rayCronJobs: Kind<RayCronJob> = {
  group: 'ray.io',
  version: 'v1',
  kind: 'RayCronJob',
  plural: 'raycronjobs',
};

export const rayCronJobDefinition: ResourceDefinition = {
  kind: rayCronJobs,
  description: 'Creates a RayJob on a schedule.',
  categories: ['all'],
  versions: [
    {
      name: 'v1',
      spec: rayCronJobSpec,
      status: rayCronJobStatus,
      columns: [
        { name: 'schedule', type: 'string', jsonPath: '.spec.schedule' },
        { name: 'timezone', type: 'string', jsonPath: '.spec.timeZone' },
        { name: 'last schedule', type: 'date', jsonPath: '.status.lastScheduleTime' },
        { name: 'age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
        { name: 'suspend', type: 'boolean', jsonPath: '.spec.suspend' },
      ],
    },
  ],
};
