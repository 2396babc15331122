import type { GangScheduler } from '../../common/gang/scheduler.ts';
import type { Event } from '../../plan/controller.ts';
import { type Fleet, type Group, type Instance, isDoomed, isInstanceReady } from './groups.ts';
import { groupName, instanceName } from './labels.ts';
import { idleFields } from './validate.ts';

type Phase = 'Creating' | 'Running' | 'Deleting';

/** The phase last announced for each instance. */
export type Phases = ReadonlyMap<string, Phase>;

/** Enough to follow any one group, without an event for each of a thousand. */
const MAX_EVENTS_PER_PASS = 50;

function phaseOf(group: Group, instance: Instance, last: Phase | undefined): Phase {
  if (isDoomed(group) || isDoomed(instance)) return 'Deleting';
  if (isInstanceReady(instance)) return 'Running';
  return instance.state === 'whole' && last === 'Running' ? last : 'Creating';
}

/** One for each field that is set and has no effect. */
export function idleFieldEvents({ spec }: Fleet, scheduler: GangScheduler): Event[] {
  const { networkTopology, gangPolicy } = spec.template;
  const idle = idleFields(spec);
  if (networkTopology && !scheduler.features.includes('topology'))
    idle.push({
      field: 'spec.template.networkTopology',
      message: 'this scheduler does not know network tiers',
    });
  if (gangPolicy?.minRoleReplicas && !scheduler.schedulerName)
    idle.push({ field: 'spec.template.gangPolicy', message: 'spec.schedulerName names no gang scheduler' });
  return idle.map(({ field, message }) => ({
    type: 'Warning',
    reason: 'FieldIgnored',
    message: `${field}: ${message}`,
  }));
}

/** After a restart nothing is remembered, so only what this pass itself begins is announced. */
export function instanceEvents(
  { serving, groups }: Fleet,
  before: Phases | undefined,
): { events: Event[]; phases: Phases } {
  const phases = new Map<string, Phase>();
  const events: Event[] = [];
  for (const group of groups) {
    for (const instance of group.instances) {
      const subject = `${instance.role}/${instanceName(instance)} in ServingGroup ${groupName(serving, group)}`;
      const last = before?.get(subject);
      const phase = phaseOf(group, instance, last);
      phases.set(subject, phase);
      const isNews = last ? phase !== last : phase === 'Deleting' || instance.pods.size === 0;
      if (isNews && events.length < MAX_EVENTS_PER_PASS)
        events.push({ type: 'Normal', reason: `Role${phase}`, message: `Role ${subject} is now ${phase}` });
    }
  }
  return { events, phases };
}
