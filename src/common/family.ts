import type { Option } from 'commander';
import type { Logger } from 'pino';
import type { ResourceDefinition } from '../api/crd.ts';
import type { Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Client } from '../kube/client.ts';
import type { Access, Controller } from '../plan/controller.ts';

/** What the user chose, from which each family reads its own part. */
export interface Settings {
  /** By the camel-cased name of the flag. Any may be missing, so a family applies its own defaults. */
  flags: Readonly<Record<string, unknown>>;
  env: Readonly<Record<string, string | undefined>>;
}

/** For what a family runs beside its controllers, such as an admission webhook. */
export interface Runtime {
  client: Client;
  log: Logger;
  /** From the watches that the family's controllers declare. */
  cached<T extends KubeObject>(kind: Kind<T>): readonly T[];
}

/** The kinds of one upstream operator, which are turned on or off together. */
export interface Family {
  /** As in `--controllers`. */
  name: string;
  onByDefault: boolean;
  definitions: readonly ResourceDefinition[];
  /** The family's own flags, for each command that plans. */
  options?(): Option[];
  /** Values that replace those of any flags, the operator's own included, as from a config file. */
  overrides?(settings: Settings): Settings['flags'];
  /** Throws a `UserError` for a bad setting. */
  controllers(settings: Settings): Controller[] | Promise<Controller[]>;
  /** What `serve` needs beyond what the controllers declare. */
  uses?: readonly Access[];
  /** Runs on every replica once the caches are filled. Returns how to stop. */
  serve?(settings: Settings, runtime: Runtime): Promise<() => Promise<void>>;
}
