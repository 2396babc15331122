// A test's own namespace on the project's sandbox, with an operator in this process that watches only that.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { inspect, promisify } from 'node:util';
import { pino } from 'pino';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { events, namespaces, pods, serviceAccounts } from '../../src/api/core-kinds.ts';
import { connect, pathOf } from '../../src/kube/client.ts';
import { readable } from '../../src/operator/log.ts';
import { startOperator } from '../../src/operator/operator.ts';
import { NEWEST_KUBERNETES } from '../../src/sandbox/kubernetes-version.ts';
import { deleteCustomResources, kindOf } from './crds.ts';

export const isNewestKubernetes =
  (process.env.MUSTER_TEST_KUBERNETES_VERSION || NEWEST_KUBERNETES) === NEWEST_KUBERNETES;

/** Polls until `check` gives something truthy, and returns that. A check that throws, as `expect` does, is tried again. */
export function until(
  check,
  timeout = inject('realPods') ? 240_000 : 40_000,
  interval = inject('realPods') ? 300 : 50,
) {
  const truthy = async () => {
    const result = await check();
    if (!result) throw new Error(`still ${inspect(result)}: ${check}`);
    return result;
  };
  return vi.waitFor(truthy, { timeout, interval });
}

/** The sum of a metric over the samples whose labels pass `where`. */
export async function metric(operator, name, where = (_labels) => true) {
  const { values } = await operator.metrics.registry.getSingleMetric(name).get();
  return values.filter(({ labels }) => where(labels)).reduce((sum, { value }) => sum + value, 0);
}

export const writesOf = (operator) =>
  metric(operator, 'rest_client_requests_total', ({ method }) => method !== 'GET');
export const untilIdle = (operator) => until(async () => (await metric(operator, 'workqueue_depth')) === 0);

/**
 * Call it inside a test; all is cleaned up when that ends, and on failure the operator's log, pods and events are printed.
 * `flags` are camel-cased. `{ watchNamespace: '' }` watches all namespaces, and `operator: false` starts none.
 */
export async function testBed({ flags = {}, env = {}, operator = true, ...options } = {}) {
  const kubeconfig = inject('kubeconfig');
  const client = connect({ kubeconfig });
  const namespace = `test-${randomBytes(4).toString('hex')}`;
  const log = [];
  const operators = [];

  const bed = {
    client,
    namespace,
    log,
    /** The one started last. */
    operator: undefined,

    async startOperator(more = {}) {
      bed.operator = await startOperator({
        ...options,
        ...more,
        env: { ...env, ...more.env },
        log: pino(
          {
            base: null,
            timestamp: pino.stdTimeFunctions.isoTime,
            formatters: { level: (level) => ({ level }) },
          },
          { write: (line) => log.push(line) },
        ),
        flags: {
          kubeconfig: inject('operatorKubeconfig'),
          watchNamespace: namespace,
          enableLeaderElection: false,
          metricsAddr: '0',
          healthProbeBindAddress: '0',
          ...flags,
          ...more.flags,
        },
      });
      operators.push(bed.operator);
      return bed.operator;
    },

    /** Creates a manifest of any kind in the namespace. `query` can be `{ dryRun: 'All', fieldValidation: 'Strict' }`. */
    async create(manifest, query?) {
      const kind = await kindOf(client, manifest);
      const metadata = { ...manifest.metadata, namespace: kind.clusterScoped ? undefined : namespace };
      return client.create(kind, { ...manifest, metadata }, query);
    },
    get: (kind, name) => client.get(kind, { namespace, name }),
    list: (kind, labelSelector?) => client.list(kind, { namespace, labelSelector }),
    /** A merge patch; `how` can be `{ type: 'json' }` or `{ subresource: 'status' }`. */
    patch: (kind, name, patch, how?) => client.patch(kind, { namespace, name }, patch, how),
    delete: (kind, name, how?) => client.delete(kind, { namespace, name }, how),
    /** Events are written about a second late, so look for them with `until`. */
    events: (name) => client.list(events, { namespace, fieldSelector: `involvedObject.name=${name}` }),
    podLog: (name, container?) =>
      client.text({ path: pathOf(pods, { namespace, name }, 'log'), query: { container } }),

    async kubectl(...args) {
      const all = [
        `--kubeconfig=${kubeconfig}`,
        `--cache-dir=${inject('sandboxDir')}/kubectl`,
        `--namespace=${namespace}`,
        ...args,
      ];
      return (await promisify(execFile)(inject('kubectl'), all, { maxBuffer: 2 ** 26 })).stdout;
    },

    /** Restarts the operator, lets it plan everything, and expects no write at all, Events included. */
    async expectQuiet() {
      await untilIdle(bed.operator);
      await bed.operator.stop();
      const restarted = await bed.startOperator();
      await untilIdle(restarted);
      await restarted.stop();
      expect(await writesOf(restarted), 'writes by an operator with nothing to do').toBe(0);
      await bed.startOperator();
    },
  };

  onTestFinished(async ({ task }) => {
    await Promise.all(operators.map((each) => each.stop()));
    if (task.result?.state === 'fail') await printDiagnosis(bed);
    await deleteCustomResources(client, namespace);
    await client.delete(namespaces, { name: namespace });
    // Real pods must be gone before the next test, which needs the machine.
    const gracePeriodSeconds = inject('realPods') ? 1 : 0;
    await until(async () => {
      const { items } = await client.json({
        method: 'DELETE',
        path: pathOf(pods, { namespace }),
        query: { gracePeriodSeconds },
      });
      return !inject('realPods') || items.length === 0;
    });
    client.close();
  });

  await client.create(namespaces, { metadata: { name: namespace } });
  await until(() => bed.get(serviceAccounts, 'default'));
  if (operator) await bed.startOperator();
  return bed;
}

async function printDiagnosis(bed) {
  const lines = bed.log.slice(-60).map((line) => readable(line, false).trimEnd());
  const all = await bed.list(pods);
  lines.push((await bed.kubectl('get', 'pods,events').catch(String)).slice(0, 8000));
  for (const { metadata, spec } of inject('realPods') ? all.slice(0, 8) : []) {
    for (const { name } of [...(spec.initContainers ?? []), ...spec.containers]) {
      lines.push(
        `--- ${metadata.name} ${name}`,
        (await bed.podLog(metadata.name, name).catch(String)).slice(-1500),
      );
    }
  }
  console.error(lines.join('\n'));
}
