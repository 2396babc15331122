import type { Controller } from '../model/controller.ts';
import { UserError } from '../model/user-error.ts';
import { chooseFamilies, settingsFor } from './families.ts';
import type { Family, Settings } from './family.ts';
import { type OperatorFlags, operatorFlags } from './flags.ts';

/** What the flags and the environment ask to be run. */
export interface Chosen {
  settings: Settings;
  flags: OperatorFlags;
  families: readonly Family[];
  controllersOf: ReadonlyMap<string, readonly Controller[]>;
}

/** Throws a `UserError` for any bad setting. */
export async function choose(given: Settings, custom?: readonly Controller[]): Promise<Chosen> {
  const settings = settingsFor(given);
  const flags = operatorFlags(settings.flags);
  const families = chooseFamilies(flags.controllers);
  const controllersOf = new Map<string, readonly Controller[]>();
  for (const family of families) controllersOf.set(family.name, await family.controllers(settings));
  if (custom) controllersOf.set('custom', custom);
  if (controllersOf.size === 0)
    throw new UserError(`--controllers: "${flags.controllers}" leaves nothing to run`);
  return { settings, flags, families, controllersOf };
}
