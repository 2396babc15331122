import { pods } from '../../api/core-kinds.ts';
import type { KubeObject, Pod, PodSpec } from '../../api/objects.ts';
import { containerStatuses } from '../../common/pods/state.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { type Mask, maskFor } from '../../kube/secret-masking.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { Lineage } from '../lineage.ts';
import { withoutColour } from '../print/escape.ts';

const MAX_BYTES = 8 * 2 ** 20;
const MAX_LINE_LENGTH = 300;
/** The kubelet's answer, with status 200, once a container's files are gone. */
const GONE = 'unable to retrieve container logs';

/** What `ray start` prints when all goes well. It may come after the error, whose stream is not buffered. */
const BANNER = /^\S+ \S+\t(V?INFO|SUCC) (scripts|usage_lib)\.py:\d+ --/;
const BANNER_LINES = 100;

/** Pod specs at any depth. */
function specsIn(value: unknown): PodSpec[] {
  if (typeof value !== 'object' || value === null) return [];
  return Array.isArray(valueAt(value, ['containers']))
    ? [value as PodSpec]
    : Object.values(value).flatMap(specsIn);
}

/**
 * One pod's log may quote another's, as a submitter's does the head's, and may outlive it. So this hides the Secrets of
 * all the workload's pods and templates, and of the cluster that it runs on. Undefined if one may not be read.
 */
export async function maskAround(
  client: Client,
  workload: KubeObject,
  at: KubeObject,
  lineage: Lineage,
): Promise<Mask | undefined> {
  const { namespace } = at.metadata;
  const owners = lineage.pathTo(at, workload);
  const clusters = owners.flatMap((owner) => {
    const name = valueAt(owner, ['status', 'rayClusterName']);
    return typeof name === 'string' ? lineage.named('RayCluster', name) : [];
  });
  const related = [
    ...owners,
    ...[workload, ...clusters].flatMap((each) => [each, ...lineage.descendantsOf(each)]),
  ]
    .filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace)
    .flatMap((each) => specsIn(valueAt(each, ['spec'])).map((spec) => ({ ...at, spec })));
  try {
    return await maskFor(client, ...(namespace ? related : []));
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** The last lines that say something. After a failure Ray's banner does not, unless there is nothing else. */
export function excerpt(log: string, mask: Mask, count: number, hasFailed: boolean): string[] {
  // A colour code in the middle of a value would hide it from the mask.
  const lines = mask(withoutColour(log))
    .split(/[\n\r]/)
    .map((line) => line.trimEnd())
    .filter(Boolean);
  const telling = hasFailed ? lines.filter((line) => !BANNER.test(line)) : lines;
  return (telling.length > 0 ? telling : lines)
    .slice(-count)
    .map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
}

/** The end of the run that failed, or why there is none to show. */
export async function lastLines(
  client: Client,
  pod: Pod,
  container: string,
  count: number,
  mask: Mask | undefined,
): Promise<string[] | { unavailable: string }> {
  if (!mask) return { unavailable: "it might hold values of the workload's Secrets, which you may not read" };
  const status = containerStatuses(pod).find(({ name }) => name === container);
  const exit = status?.state?.terminated ?? status?.lastState?.terminated;
  const tailLines = count + (exit ? BANNER_LINES : 0);
  const read = (previous: boolean) =>
    client.text({
      path: pathOf(pods, pod.metadata, 'log'),
      query: { container, previous, tailLines, limitBytes: MAX_BYTES },
      timeout: 10 * SECOND,
    });
  try {
    const hasMovedOn = !status?.state?.terminated && status?.lastState?.terminated !== undefined;
    let text = await read(hasMovedOn);
    // The kubelet may have restarted the container since its status was read.
    if (text.startsWith(GONE)) text = await read(!hasMovedOn).catch(() => text);
    if (text.startsWith(GONE)) return { unavailable: 'the node no longer has it' };
    // The limit cuts off the end, and may cut a Secret's value in two.
    if (Buffer.byteLength(text) >= MAX_BYTES) return { unavailable: 'its last lines are longer than 8 MiB' };
    return excerpt(text, mask, count, exit !== undefined);
  } catch (error) {
    if (error instanceof UserError) return { unavailable: messageOf(error) };
    throw error;
  }
}
