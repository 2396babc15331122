import type { ResourceDefinition } from '../api/crd.ts';
import { UserError } from '../lib/user-error.ts';
import type { Webhook } from '../plan/admission.ts';
import type { Controller } from '../plan/controller.ts';
import type { DrainRules } from './drains/rules.ts';
import type { PodEndpoint } from '../plan/pod-endpoint.ts';
import type { GangScheduler } from './gang/scheduler.ts';

/** A command-line flag. Its value is in `Settings.flags`, under its camel-cased name. */
export interface Flag {
  /** Such as `--config <file>`. A boolean has no placeholder. */
  usage: string;
  /** Without one, it is left out of the help. */
  description?: string;
  /** Text by default. A `list` may be repeated, and a `file` is read into `Settings.files`. */
  type?: 'boolean' | 'list' | 'file';
}

/** What the user chose, from which each family reads its own part. */
export interface Settings {
  /** Any may be missing, so a family applies its own defaults. */
  flags: Readonly<Record<string, unknown>>;
  env: Readonly<Record<string, string | undefined>>;
  /** The text of each file that a flag names, by its path. */
  files?: Readonly<Record<string, string>>;
  /** The schedulers that `--plugin` adds. */
  plugins?: readonly GangScheduler[];
}

/** An operator that Muster replaces. */
export interface Predecessor {
  name: string;
  /** Its Lease, where that guards nothing but this family, so that Muster can take it. */
  lease?: string;
  /** What the user must do instead, where its Lease also guards other controllers. */
  toStop?: string;
}

/** The kinds of one upstream project, which are turned on or off together. */
export interface Family {
  /** As in `--controllers`. */
  name: string;
  onByDefault: boolean;
  definitions: readonly ResourceDefinition[];
  predecessors: readonly Predecessor[];
  /** Every command that plans takes them. */
  flags?: readonly Flag[];
  /** Values that replace those of any flags, the operator's own included, as from a config file. */
  overrides?(settings: Settings): Settings['flags'];
  /** Throws a `UserError` for a bad setting. */
  controllers(settings: Settings): Controller[];
  drainRules?: readonly DrainRules[];
  webhooks?(settings: Settings): Webhook[];
  podEndpoint?: PodEndpoint;
}

/** A text flag's value, unless it is blank. */
export function flagText(value: unknown): string | undefined {
  return (typeof value === 'string' && value.trim()) || undefined;
}

/** Throws unless the value of a flag or an environment variable is valid. `expected` follows "is not". */
export function checkedSetting(
  name: string,
  value: string,
  isValid: (text: string) => boolean,
  expected: string,
): string {
  if (!isValid(value)) throw new UserError(`${name}: "${value}" is not ${expected}`);
  return value;
}

/** The spellings that Go accepts, since settings come from the deployments of operators written in it. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : undefined;
}
