// What a rollout says of itself.
import { timestamp } from '../../../lib/time.ts';
import { aboutOf, type Cause, listSome, stuck, waiting } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import type { ComponentName } from '../config-hash.ts';
import type { Ledger } from '../ledger.ts';
import { SKIP, type Target } from './component.ts';
import { POLICY_PATH, SWITCHES } from './policy.ts';

function nameOf({ object: { kind, metadata } }: Target): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
}

export function blocked(component: ComponentName, awaited: readonly Target[], overdue: boolean): Cause {
  const worst = awaited.find(({ why }) => why?.stuck) ?? awaited[0];
  const others = awaited.length > 1 ? ` and ${awaited.length - 1} more` : '';
  const whom = `waits for ${worst ? nameOf(worst) : 'nothing'}${others}${worst?.why ? `: ${worst.why.message}` : ''}`;
  const about = worst && aboutOf(worst.object);
  const next = `Revert or correct spec.componentConfig.${component}, repair what is named, or annotate it ${SKIP}=true.`;
  if (overdue)
    return stuck('BatchOverdue', `the ${component} rollout has outlasted maxDuration and ${whom}`, {
      about,
      next,
    });
  return worst?.why?.stuck
    ? stuck('RolloutBlocked', `the ${component} rollout ${whom}`, { about, next })
    : waiting('BatchInProgress', `the ${component} rollout ${whom}`, { about });
}

export function resting(component: ComponentName, until: number): Cause {
  return waiting('WaitingForInterval', `the next ${component} batch is due at ${timestamp(until)}`);
}

export function outsideWindow(component: ComponentName, until: number): Cause {
  const message = `the next ${component} batch waits for the maintenance window at ${timestamp(until)}`;
  return waiting('OutsideMaintenanceWindow', message);
}

export function switchedOff(component: ComponentName): Cause {
  return waiting(
    'AutoUpdateOff',
    `targets keep an earlier ${component} config while ${SWITCHES[component]} is off`,
    {
      next: `Set ${POLICY_PATH}.${SWITCHES[component]} to true.`,
    },
  );
}

export function justTakenOver(component: ComponentName): Cause {
  return waiting(
    'TakenOver',
    `TensorFusion left targets on an earlier ${component} config; they roll after the next edit of the spec`,
    {
      next: 'Change any field of the spec, such as batchInterval.',
    },
  );
}

export function leftBehind(component: ComponentName, left: readonly Target[]): Cause {
  const reasons = left.map(
    (target) => `${nameOf(target)} ${target.skipped ? `is annotated ${SKIP}` : (target.held ?? '')}`,
  );
  const tell = left.every(({ skipped }) => skipped) ? waiting : stuck;
  return tell('TargetsLeftBehind', `still on an earlier ${component} config: ${listSome(reasons)}`, {
    about: left[0] && aboutOf(left[0].object),
    next: 'Repair or recreate what is named. All else has been rolled.',
  });
}

export function batchStarted(component: ComponentName, { target }: Ledger, chosen: readonly Target[]): Event {
  const message = `Rolling ${component} config ${target} out to ${listSome(chosen.map(nameOf))}`;
  return { type: 'Normal', reason: 'BatchStarted', message };
}

export function rolloutFinished(component: ComponentName, { target }: Ledger): Event {
  return { type: 'Normal', reason: 'RolloutFinished', message: `Rolled out ${component} config ${target}` };
}
