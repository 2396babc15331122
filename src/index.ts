export { UserError } from './model/user-error.ts';
export {
  type Gang,
  type GangRole,
  minMembers,
  minResources,
  type SubGangs,
  type Topology,
} from './gang/gang.ts';
export type { GangFeature, GangObject, GangScheduler, Plugin, PodChanges } from './gang/scheduler.ts';
export type { Kind } from './model/kind.ts';
export { formatAmounts } from './model/quantity.ts';
export type { Seen } from './model/seen.ts';
