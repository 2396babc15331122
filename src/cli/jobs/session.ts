// What the job commands all need: a connection, the workload, Ctrl-C, and commands to suggest.
import { constants } from 'node:os';
import { shellQuote } from '../../api/names.ts';
import type { KubeObject } from '../../api/objects.ts';
import { findWorkload, parseWorkloadQuery } from '../../inspect/live/find-workload.ts';
import { Snapshot } from '../../inspect/live/snapshot.ts';
import { workloadDefinitions } from '../../inspect/planners.ts';
import { connect } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import type { LogOptions } from '../../manage/logs/read.ts';
import { referenceTo } from '../../manage/names.ts';
import { explainForbidden } from '../../manage/rights.ts';
import { namespaceOf, plannersFor } from '../commands/setup.ts';

export interface ClusterFlags {
  namespace?: string;
  kubeconfig?: string;
  context?: string;
}

/** Each command has only those that it declares. */
export interface JobFlags extends ClusterFlags, Omit<LogOptions, 'signal' | 'watch'> {
  timestamps?: boolean;
  /** Seconds. */
  timeout?: number;
  for?: 'running' | 'suspended';
  name?: string;
  detach?: boolean;
  dryRun?: boolean;
  port?: number;
  open?: boolean;
}

export async function connected(
  flags: ClusterFlags,
  use: (snapshot: Snapshot, namespace: string) => Promise<void>,
) {
  const planners = await plannersFor({});
  const client = connect({ kubeconfig: flags.kubeconfig, context: flags.context });
  try {
    await use(new Snapshot(client, planners), namespaceOf(flags, client.namespace));
  } catch (error) {
    throw explainForbidden(error);
  } finally {
    client.close();
  }
}

export function withWorkload(
  words: readonly string[],
  flags: ClusterFlags,
  use: (snapshot: Snapshot, workload: KubeObject) => Promise<void>,
): Promise<void> {
  return connected(flags, async (snapshot, namespace) => {
    const query = parseWorkloadQuery(words, workloadDefinitions(snapshot.planners));
    if (!query.name)
      throw new UserError(`say which, as in ${words[0]}/NAME; muster status ${words[0]} lists them`);
    await use(snapshot, await findWorkload(snapshot, query, namespace));
  });
}

/** Gives commands that reach the same workload from the same shell. */
export function commandsFor(workload: Pick<KubeObject, 'kind' | 'metadata'>, flags: ClusterFlags) {
  const given = Object.entries({
    '-n': flags.namespace,
    '--context': flags.context,
    '--kubeconfig': flags.kubeconfig,
  });
  const where = given.flatMap(([flag, value]) => (value ? [flag, shellQuote(value)] : []));
  return (start: string, ...more: string[]): string =>
    [start, referenceTo(workload), ...more, ...where].join(' ');
}

/** Aborts at Ctrl-C, or when nobody reads the output any more, and sets the exit code as a shell would. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (name: keyof typeof constants.signals) => {
    if (controller.signal.aborted) return;
    process.exitCode = 128 + constants.signals[name];
    controller.abort();
    // Whatever is left to do is a request or two, and must not keep the user waiting.
    setTimeout(() => process.exit(), 5000).unref();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => interrupt(name));
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').on('error', () => interrupt('SIGPIPE'));
  return controller.signal;
}
