import { customResourceDefinition } from '../model/crd.ts';
import { UserError } from '../model/user-error.ts';
import { withCommonCauses } from '../pods/common-causes.ts';
import type { Family, Settings } from './family.ts';
import { gpuPoolFamily } from './gpu-pool-family.ts';
import { modelServingFamily } from './model-serving-family.ts';
import { mpiFamily } from './mpi-family.ts';
import { rayFamily } from './ray-family.ts';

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
