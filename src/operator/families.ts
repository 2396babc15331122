import { readFileSync } from 'node:fs';
import { Option } from 'commander';
import { customResourceDefinition } from '../api/crd.ts';
import { withDrainProtection } from '../common/drains/protection.ts';
import type { Family, Settings } from '../common/family.ts';
import { withCommonCauses } from '../common/pods/common-causes.ts';
import { textOf } from '../lib/encoding.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Controller } from '../plan/controller.ts';
import { gpuPoolFamily } from '../workloads/gpu-pool/index.ts';
import { modelServingFamily } from '../workloads/model-serving/index.ts';
import { mpiFamily } from '../workloads/mpi/index.ts';
import { rayFamily } from '../workloads/ray/index.ts';
import { type OperatorFlags, operatorFlags } from './flags.ts';
import { withPlugins } from './plugins.ts';

export const FAMILIES: readonly Family[] = [rayFamily, mpiFamily, modelServingFamily, gpuPoolFamily].map(
  (family) => ({
    ...family,
    controllers: (settings) =>
      family
        .controllers(settings)
        .map((each) => withCommonCauses(withDrainProtection(each, family.drainRules))),
  }),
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

function filesNamedBy({ flags }: Settings): Record<string, string> {
  const files: Record<string, string> = {};
  for (const { usage, type } of FAMILIES.flatMap((family) => family.flags ?? [])) {
    const option = new Option(usage);
    const path = flags[option.attributeName()];
    try {
      if (type === 'file' && typeof path === 'string' && path !== '')
        files[path] = textOf(readFileSync(path));
    } catch (error) {
      throw new UserError(`${option.long} ${String(path)}: ${messageOf(error)}`);
    }
  }
  return files;
}

/** The settings with the files that flags name, and with the flags that those files replace. */
export function settingsFor(given: Settings): Settings {
  const settings = { ...given, files: filesNamedBy(given) };
  const flags = FAMILIES.reduce((all, family) => ({ ...all, ...family.overrides?.(settings) }), given.flags);
  return { ...settings, flags };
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
  const settings = await withPlugins(settingsFor(given));
  const flags = operatorFlags(settings.flags);
  const families = chooseFamilies(flags.controllers);
  const controllersOf = new Map<string, readonly Controller[]>();
  for (const family of families) controllersOf.set(family.name, family.controllers(settings));
  if (custom) controllersOf.set('custom', custom);
  if (controllersOf.size === 0)
    throw new UserError(`--controllers: "${flags.controllers}" leaves nothing to run`);
  return { settings, flags, families, controllersOf };
}
