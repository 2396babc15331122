import { coscheduling } from './coscheduling.ts';
import { kai } from './kai.ts';
import { defaultScheduler, type GangScheduler } from './scheduler.ts';
import { volcano } from './volcano.ts';
import { yunikorn } from './yunikorn.ts';

export const BUILT_IN_SCHEDULERS: readonly GangScheduler[] = [
  defaultScheduler,
  volcano,
  coscheduling,
  yunikorn,
  kai,
];
