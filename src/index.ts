export { UserError } from './lib/user-error.ts';
export {
  type Gang,
  type GangRole,
  minMembers,
  minResources,
  type SubGangs,
  type Topology,
} from './common/gang/gang.ts';
export type { GangFeature, GangObject, GangScheduler, Plugin, PodChanges } from './common/gang/scheduler.ts';
export type { Kind } from './api/kind.ts';
export { formatAmounts } from './lib/quantity.ts';
export type { Seen } from './plan/seen.ts';
