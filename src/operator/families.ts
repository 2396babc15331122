import { customResourceDefinition } from '../api/crd.ts';
import type { Family, Settings } from '../common/family.ts';
import { withCommonCauses } from '../common/pods/common-causes.ts';
import { UserError } from '../lib/user-error.ts';
import type { Controller } from '../plan/controller.ts';
import { gpuPoolFamily } from '../workloads/gpu-pool/index.ts';
import { modelServingFamily } from '../workloads/model-serving/index.ts';
import { mpiFamily } from '../workloads/mpi/index.ts';
import { rayFamily } from '../workloads/ray/index.ts';
import { type OperatorFlags, operatorFlags } from './flags.ts';

const tellingCommonCauses = (family: Family): Family => ({
  ...family,
  controllers: async (settings) => (await family.controllers(settings)).map(withCommonCauses),
});

export const FAMILIES: readonly Family[] = [rayFamily, mpiFamily, modelServingFamily, gpuPoolFamily].map(
  tellingCommonCauses,
);

/** Reads `--controllers`: names, `*` for those on by default, and `-name` to leave one out. */
export function chooseFamilies(choice = '*'): Family[] {
  const words = choice
    .split(',')
    .map((word) => word.trim())
    .filter(Boolean);
  const unknown = words.find(
    (word) => word !== '*' && !FAMILIES.some(({ name }) => name === word.replace(/^-/, '')),
  );
  if (unknown !== undefined) {
    const names = FAMILIES.map(({ name }) => name).join(', ');
    throw new UserError(`--controllers: there is no "${unknown}"; choose from ${names} and *`);
  }
  const isChosen = ({ name, onByDefault }: Family) =>
    words.includes(name) || (onByDefault && words.includes('*'));
  return FAMILIES.filter((family) => isChosen(family) && !words.includes(`-${family.name}`));
}

export function customResourceDefinitions(families: readonly Family[] = FAMILIES) {
  return families.flatMap((family) => family.definitions.map(customResourceDefinition));
}

/** The settings once every family's configuration file has had its say. */
export function settingsFor(given: Settings): Settings {
  const flags = FAMILIES.reduce((all, family) => ({ ...all, ...family.overrides?.(given) }), given.flags);
  return { ...given, flags };
}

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
