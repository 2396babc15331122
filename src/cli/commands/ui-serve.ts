import { once } from 'node:events';
import { pods } from '../../api/core-kinds.ts';
import { shellQuote } from '../../api/names.ts';
import { clusterClock } from '../../inspect/live/operator-lease.ts';
import { connect } from '../../kube/client.ts';
import { MissingRight, requireRights } from '../../manage/rights.ts';
import { progressOn } from '../../sandbox/progress.ts';
import { startUi } from '../../ui/server/start.ts';
import { type Flags, withCluster } from './setup.ts';

export interface UiFlags extends Flags {
  port?: number;
  readOnly?: boolean;
  demo?: boolean;
}

async function maySeeAllNamespaces({ kubeconfig, context }: Flags): Promise<boolean> {
  const client = connect({ kubeconfig, context });
  try {
    await requireRights(client, undefined, [{ verb: 'list', kind: pods }]);
    return true;
  } catch (error) {
    if (error instanceof MissingRight) return false;
    throw error;
  } finally {
    client.close();
  }
}

/** Returns on Ctrl-C. Throws if `failed` aborts. */
async function serve(flags: UiFlags, failed = new AbortController().signal): Promise<void> {
  const allNamespaces = !flags.namespace && (await maySeeAllNamespaces(flags));
  await withCluster({ ...flags, allNamespaces }, async ({ client, planners }, namespace) => {
    const { port, readOnly = false, demo: isDemo = false, leaderElectionId: leaseName } = flags;
    const source = { client, planners, namespace, leaseName, now: await clusterClock(client) };
    const running = await startUi(source, { port, readOnly, isDemo });
    const ended = [once(process, 'SIGINT'), once(process, 'SIGTERM'), once(failed, 'abort')];
    const scope = namespace ? `namespace ${namespace}` : 'all namespaces';
    console.error(`Showing ${scope} of ${client.context ?? client.transport.server.host} until Ctrl-C.`);
    console.error('Open this link, and keep it to yourself: it acts with your rights.');
    console.log(running.link);
    await Promise.race([...ended, running.stopped]).finally(() => running.stop());
    failed.throwIfAborted();
  });
}

export async function ui(flags: UiFlags): Promise<void> {
  if (!flags.demo) return serve(flags);
  const progress = progressOn(process.stderr);
  const { kubeconfig, failed, stop } = await (await import('../../ui/demo/start.ts')).startDemo(progress);
  try {
    console.error(`For other commands: export KUBECONFIG=${shellQuote(kubeconfig)}`);
    await serve({ ...flags, kubeconfig }, failed);
  } finally {
    await progress('Removing the sandbox', stop);
  }
}
