// What render, check, diff, why and status all need before they begin.
import { isDnsLabel } from '../../api/names.ts';
import { Snapshot } from '../../inspect/live/snapshot.ts';
import type { Planners } from '../../inspect/planners.ts';
import { escapeControls, printYaml } from '../../inspect/terminal/escape.ts';
import { paintFor } from '../../inspect/terminal/text.ts';
import { connect } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { FAMILIES, settingsFor } from '../../operator/families.ts';
import { withPlugins } from '../../operator/plugins.ts';
import { inferredFlags } from './inferred-flags.ts';

/** The flags of all five. Each has only those that it declares, and the workload options of `muster run`. */
export interface Flags extends Record<string, unknown> {
  filename: string[];
  recursive?: boolean;
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  kubeconfig?: string;
  context?: string;
  output: 'text' | 'json' | 'yaml';
  maxPods: number;
  tail: number;
  watch?: boolean;
  leaderElectionId: string;
  serverSide?: boolean;
  fieldManager?: string;
  forceConflicts?: boolean;
}

export const paint = paintFor(process.stdout, process.env);

export function printLines(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

export function printAs({ output }: Flags, value: object, text: () => string[]): void {
  if (output === 'yaml') printYaml([value]);
  else printLines(output === 'json' ? [escapeControls(JSON.stringify(value, null, 2))] : text());
}

export function namespaceOf({ namespace }: Pick<Flags, 'namespace'>, otherwise: string): string {
  if (namespace && !isDnsLabel(namespace))
    throw new UserError(`-n: "${namespace}" is not a namespace's name`);
  return namespace || otherwise;
}

/** The planners of every family, whether or not it is on by default. */
export async function plannersFor(
  flags: Readonly<Record<string, unknown>>,
  env = process.env,
): Promise<Planners> {
  const given = await withPlugins(settingsFor({ flags, env }));
  // A configuration file may confine the operator to some namespaces, which not every family allows.
  const settings = { ...given, flags: { ...given.flags, watchNamespace: undefined } };
  const controllers = FAMILIES.flatMap((family) => family.controllers(settings));
  return { controllers, definitions: FAMILIES.flatMap(({ definitions }) => definitions) };
}

/** Connects, and gives `use` the namespace to look in, which is undefined for all. */
export async function withCluster(
  flags: Flags,
  use: (snapshot: Snapshot, namespace: string | undefined) => Promise<void>,
): Promise<void> {
  const given = await plannersFor(flags);
  const client = connect({ kubeconfig: flags.kubeconfig, context: flags.context });
  try {
    const namespace = flags.allNamespaces ? undefined : namespaceOf(flags, client.namespace);
    const inferred = await inferredFlags(new Snapshot(client, given), flags, namespace);
    const planners = Object.keys(inferred).length > 0 ? await plannersFor({ ...flags, ...inferred }) : given;
    await use(new Snapshot(client, planners), namespace);
  } finally {
    client.close();
  }
}
