import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import { fieldPath } from '../api/schema.ts';
import type { Settings } from '../common/family.ts';
import { BUILT_IN_SCHEDULERS } from '../common/gang/built-in.ts';
import { GANG_FEATURES, type GangScheduler, type Plugin } from '../common/gang/scheduler.ts';
import { messageOf, UserError } from '../lib/user-error.ts';

const method = z.custom((value) => typeof value === 'function', 'must be a function');
const kind = z.object({ group: z.string(), version: z.string(), kind: z.string(), plural: z.string() });
const scheduler = z.object({
  name: z.string().regex(/^[a-z0-9][-a-z0-9.]*$/, 'must be lower-case letters, digits, dots and hyphens'),
  schedulerName: z.string().min(1),
  kinds: z.array(kind),
  features: z.array(z.enum(GANG_FEATURES)),
  identify: method.optional(),
  objects: method,
  podChanges: method,
  problems: method.optional(),
  whyWaiting: method.optional(),
  whereToLook: method.optional(),
  isAdmitted: method.optional(),
  delegation: method.optional(),
  isKept: method.optional(),
  choose: method.optional(),
});
const pluginModule = z.object({ default: z.object({ schedulers: z.array(scheduler) }) });

/** A file, or a package installed where the command was run. */
function locate(specifier: string): string {
  const isFile = /^[./]|\.[cm]?js$/.test(specifier);
  const path = isFile ? resolve(specifier) : createRequire(resolve('package.json')).resolve(specifier);
  return pathToFileURL(path).href;
}

async function loadPlugin(specifier: string): Promise<Plugin> {
  let loaded: unknown;
  try {
    loaded = await import(locate(specifier));
  } catch (error) {
    throw new UserError(`--plugin ${specifier}: cannot load it: ${messageOf(error).split('\n')[0]}`);
  }
  const [issue] = pluginModule.safeParse(loaded).error?.issues ?? [];
  if (issue) throw new UserError(`--plugin ${specifier}: export ${fieldPath(issue.path)}: ${issue.message}`);
  return (loaded as { default: Plugin }).default;
}

/** The settings with the schedulers of each `--plugin`. */
export async function withPlugins(settings: Settings): Promise<Settings> {
  const plugins: GangScheduler[] = [];
  for (const specifier of z.array(z.string()).default([]).parse(settings.flags.plugin)) {
    for (const added of (await loadPlugin(specifier)).schedulers) {
      if ([...BUILT_IN_SCHEDULERS, ...plugins].some(({ name }) => name === added.name))
        throw new UserError(`--plugin ${specifier}: there already is a scheduler named ${added.name}`);
      plugins.push(added);
    }
  }
  return { ...settings, plugins };
}
