import { pods } from '../../api/core-kinds.ts';
import { type KubeObject, podSpecsIn } from '../../api/objects.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { readLogEnd } from '../../kube/pod-log.ts';
import { maskFor } from '../../kube/secret-masking.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import type { LogProbe } from '../../plan/probe.ts';

/** A job's outcome waits for its logs, and a dead node never answers. */
const TIMEOUT = 3 * SECOND;
const TIMESTAMP_BYTES = 64;

/** Answers a `LogProbe` of `resource`. */
export async function readLog(client: Client, resource: KubeObject, probe: LogProbe): Promise<string> {
  const { pod, container } = probe.endpoint;
  if (!probe.end) {
    const query = { container, tailLines: 1, timestamps: true, limitBytes: TIMESTAMP_BYTES };
    const path = pathOf(pods, pod.metadata, 'log');
    const line = await client.text({ path, query, timeout: TIMEOUT, once: true });
    const [time] = /^(\d{4}-\S+|$)/.exec(line) ?? [];
    if (time === undefined) throw new Error('the node no longer has the log');
    return time;
  }
  // The cached pod has no env. A launcher's log also has its workers' output, and so may have their Secrets.
  const whole = await client.get(pods, pod.metadata);
  if (whole?.metadata.uid !== pod.metadata.uid) throw new Error(`pod ${pod.metadata.name} is gone`);
  const templates = podSpecsIn(valueAt(resource, ['spec'])).map((spec) => ({ ...whole, spec }));
  const mask = await maskFor(client, whole, ...templates);
  const lines = await readLogEnd(client, pod, mask, {
    ...probe.end,
    container,
    timeout: TIMEOUT,
    once: true,
  });
  return lines.join('\n');
}
