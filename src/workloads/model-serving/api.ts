import * as z from 'zod';
import { defineResource } from '../../api/crd.ts';
import { kindOf } from '../../api/kind.ts';
import type { PodSpec, Resource } from '../../api/objects.ts';
import { core, freeForm, int32, int64, intOrString, optional, rules } from '../../api/schema.ts';

const count = () => int32().min(0, 'must not be negative');

const countOrPercent = (least: 0 | 1) =>
  intOrString().meta({
    coreType: 'IntOrString',
    minimum: least,
    pattern: `^(100|[1-9][0-9]|[${least}-9])%$`,
  });

const podTemplate = z.object({
  metadata: z
    .object({
      labels: optional.stringMap("Copied to each pod. Muster's own labels win over these."),
      annotations: optional.stringMap('Copied to each pod.'),
    })
    .optional()
    .describe('Labels and annotations for the pods.'),
  spec: core<PodSpec>('PodSpec').optional().describe('What each pod runs.'),
});

/** What a revision keeps of a role. */
export const storedRole = z.object({
  name: z.string(),
  replicas: count().default(1).describe('Instances of this role in each group.'),
  entryTemplate: podTemplate.describe("An instance's one entry pod, which receives its requests."),
  workerReplicas: count().describe('Worker pods in each instance, beside the entry pod.'),
  workerTemplate: podTemplate
    .optional()
    .describe('The worker pods. With it, each instance gets the Service that ENTRY_ADDRESS names.'),
});

const role = storedRole
  .extend({
    name: z
      .string()
      .max(12, 'must be at most 12 characters')
      .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'must be lower-case letters, digits and inner hyphens')
      .describe("Part of each pod's name, such as prefill or decode."),
    maxUnavailable: countOrPercent(1)
      .optional()
      .describe(
        'In a rollout by role: how many instances of each group may be down at once. By default all.',
      ),
    partition: countOrPercent(0)
      .optional()
      .describe('In a rollout by role: how many instances of each group, lowest first, keep their revision.'),
  })
  .meta(
    rules(
      {
        rule: 'self.workerReplicas == 0 || (has(self.workerTemplate) && has(self.workerTemplate.spec))',
        message: 'workerTemplate.spec is required when workerReplicas is above 0',
      },
      { rule: 'has(self.entryTemplate.spec)', message: 'entryTemplate.spec is required' },
    ),
  );

const topology = z.object({
  mode: z.enum(['hard', 'soft']).default('hard').describe('Whether the limit is a requirement or a wish.'),
  highestTierAllowed: count().optional().describe('The highest network tier that the pods may span.'),
  highestTierName: z.string().max(253).optional().describe('The same, by the name of the tier.'),
});

const gangPolicy = z
  .object({
    minRoleReplicas: z
      .record(z.string(), count())
      .meta(rules({ rule: 'self == oldSelf', message: 'minRoleReplicas is immutable' }))
      .optional()
      .describe('By role, how many instances must fit for a group to start. By default all. Immutable.'),
  })
  .meta(
    rules({
      rule: '!has(oldSelf.minRoleReplicas) || has(self.minRoleReplicas)',
      message: 'minRoleReplicas is immutable',
    }),
  );

const template = z
  .object({
    restartGracePeriodSeconds: int64()
      .default(0)
      .describe('How long a failed pod has to turn ready again before it is deleted.'),
    gangPolicy: gangPolicy.optional().describe('How much of a group must be placed at once.'),
    networkTopology: z
      .object({
        groupPolicy: topology.optional().describe('For all pods of a group.'),
        rolePolicy: topology.optional().describe('For the pods of each instance.'),
      })
      .optional()
      .describe('How close together Volcano must place the pods.'),
    roles: z
      .array(role)
      .min(1, 'must list at least one role')
      .max(4, 'must list at most 4 roles')
      .meta(
        rules({
          rule: 'self.all(a, self.exists_one(b, b.name == a.name))',
          message: 'each role must have a name of its own',
        }),
      )
      .describe('The parts of a group.'),
  })
  .meta(
    rules(
      {
        rule: '!has(oldSelf.gangPolicy) || has(self.gangPolicy)',
        message: 'gangPolicy cannot be removed once it is set',
      },
      {
        rule: '!has(self.gangPolicy) || !has(self.gangPolicy.minRoleReplicas) || size(self.gangPolicy.minRoleReplicas) == size(self.roles.filter(r, r.name in self.gangPolicy.minRoleReplicas && self.gangPolicy.minRoleReplicas[r.name] <= r.replicas))',
        message:
          "each key of gangPolicy.minRoleReplicas must name a role, and not exceed that role's replicas",
      },
    ),
  );

const rolloutStrategy = z
  .object({
    type: z
      .enum(['ServingGroupRollingUpdate', 'RoleRollingUpdate'])
      .default('ServingGroupRollingUpdate')
      .describe('Replace whole groups a few at a time, or only the changed roles in all groups at once.'),
    rollingUpdateConfiguration: z
      .object({
        maxUnavailable: countOrPercent(1)
          .default(1)
          .describe('How many groups may be down at once. A percentage is rounded down, to at least 1.'),
        partition: countOrPercent(0)
          .optional()
          .describe('How many groups, lowest first, keep their revision. A percentage is rounded up.'),
      })
      .optional()
      .describe('The pace of a rollout by group.'),
  })
  .meta(
    rules({
      rule: "self.type != 'RoleRollingUpdate' || !has(self.rollingUpdateConfiguration)",
      message: 'rollingUpdateConfiguration is for ServingGroupRollingUpdate; set maxUnavailable on the roles',
    }),
  );

const plugin = z.object({
  name: z.enum(['demo-pod-tweaks', 'lws-standard-labels']).describe('Which built-in plugin to run.'),
  type: z.enum(['BuiltIn']).default('BuiltIn').describe('Where the plugin comes from.'),
  config: freeForm().optional().describe("The plugin's own settings."),
  scope: z
    .object({
      roles: z.array(z.string()).optional().describe('The roles whose pods it changes. By default all.'),
      target: z
        .enum(['All', 'Entry', 'Worker', ''])
        .optional()
        .describe('Which pods of an instance it changes. By default all.'),
    })
    .optional()
    .describe('Which pods it changes.'),
});

export const specSchema = z
  .object({
    replicas: count().default(1).describe('How many serving groups to run.'),
    schedulerName: z
      .string()
      .default('volcano')
      .describe('The scheduler of every pod. Under a gang scheduler, each group is one gang.'),
    recoveryPolicy: z
      .enum(['RoleRecreate', 'ServingGroupRecreate', 'None'])
      .default('RoleRecreate')
      .describe('What is rebuilt when a pod is lost: its instance, its group, or that pod alone.'),
    rolloutStrategy: rolloutStrategy.optional().describe('How a change of the roles reaches running groups.'),
    plugins: z.array(plugin).optional().describe('Changes made to each pod, in order, before it is created.'),
    template: template.describe('One serving group.'),
  })
  .meta(
    rules(
      {
        rule: "!has(self.rolloutStrategy) || self.rolloutStrategy.type != 'RoleRollingUpdate' || self.template.roles.all(r, !has(r.maxUnavailable) || type(r.maxUnavailable) != int || r.replicas == 0 || r.maxUnavailable <= r.replicas)",
        message: "a role's maxUnavailable must not exceed its replicas",
      },
      {
        rule: "self.recoveryPolicy != 'ServingGroupRecreate' || !has(self.rolloutStrategy) || self.rolloutStrategy.type != 'RoleRollingUpdate'",
        message: 'recoveryPolicy ServingGroupRecreate cannot be used with RoleRollingUpdate',
      },
    ),
  );

const statusSchema = z.object({
  observedGeneration: optional.int64('The generation of the spec that this status describes.'),
  replicas: optional.int32('Groups that exist, including those being removed.'),
  availableReplicas: optional.int32('Groups whose pods are all ready.'),
  updatedReplicas: optional.int32('Groups at the newest revision.'),
  currentReplicas: optional.int32('Groups at an older revision; once a rollout is over, all.'),
  currentRevision: optional.string('The revision that a rollout started from.'),
  updateRevision: optional.string('The revision of the spec.'),
  labelSelector: optional.string('Selects one pod of each group, for autoscalers.'),
  conditions: optional.conditions('Whether the groups are ready, and if not, why.'),
});

export type Spec = z.output<typeof specSchema>;
export type Role = z.output<typeof storedRole>;
export type Status = z.output<typeof statusSchema>;
export type ModelServing = Resource<unknown, Status>;

export const modelServings = kindOf<ModelServing>('workload.serving.volcano.sh/v1alpha1', 'ModelServing');

export const modelServingDefinition = defineResource(modelServings, {
  description:
    'Identical groups of pods that each serve a model, split into roles such as prefill and decode.',
  spec: specSchema,
  status: statusSchema,
  rules: [
    {
      rule: "self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
      message: 'metadata.name must start with a letter and have no dots, since Services are named after it',
    },
    {
      rule: '!has(self.spec) || self.spec.template.roles.all(r, size(self.metadata.name) + size(string(self.spec.replicas)) + size(r.name) + size(string(r.replicas)) + size(string(r.workerReplicas)) + 4 <= 63)',
      message:
        '<name>-<replicas>-<role>-<role replicas>-<workerReplicas> must be at most 63 characters; choose a shorter name',
    },
  ],
  scale: {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.labelSelector',
  },
  columns: [
    ['Desired', 'integer', '.spec.replicas'],
    ['Available', 'integer', '.status.availableReplicas'],
    ['Updated', 'integer', '.status.updatedReplicas'],
    ['Stalled', 'string', '.status.conditions[?(@.type=="Stalled")].reason'],
    ['Revision', 'string', '.status.updateRevision', 'wide'],
    ['Age', 'date', '.metadata.creationTimestamp'],
  ],
});
