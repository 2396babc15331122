import { pods } from '../../api/core-kinds.ts';
import type { ContainerStatus, KubeObject, Pod } from '../../api/objects.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { type Mask, maskFor } from '../../kube/secret-masking.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { ignoreApiError } from '../live/operator-lease.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { isVisibleFrom, podSpecsIn } from '../planners.ts';
import { withoutColour } from '../terminal/escape.ts';

export interface Quoting {
  /** How many log lines. */
  tail: number;
  /** Without it, no log is quoted. */
  mask?: Mask;
}

const MAX_BYTES = 8 * 2 ** 20;
const MAX_LINE_LENGTH = 300;
/** The kubelet's answer, with status 200, once a container's files are gone. */
const GONE = 'unable to retrieve container logs';

/** What `ray start` prints when all goes well. It may come after the error, whose stream is not buffered. */
const BANNER = /^\S+ \S+\t(V?INFO|SUCC) (scripts|usage_lib)\.py:\d+ --/;
/** When one of its processes dies, `ray start` says which, and then prints 200 lines of each of its log files. */
const PROCESS_LOG = /^.{0,80}----- BEGIN \S+ tail .*\n([^]*?)^.{0,80}----- END \S+ tail .*$/gm;
const ERROR_LINE = /\[\S+ \S+ [ECF] \d+ \d+\]|\b(ERROR|CRITICAL)\b|\w(Error|Exception):/;
const ERRORS_PER_PROCESS_LOG = 3;
const RAY_LINES = 1000;

/**
 * One pod's log may quote another's, as a submitter's does the head's, and may outlive it. So this hides the Secrets of
 * all the workload's pods and templates, and of the cluster that it runs on. Undefined if one may not be read.
 */
export async function maskAround(client: Client, workload: KubeObject, at: KubeObject, graph: OwnerGraph) {
  const { namespace } = at.metadata;
  const owners = graph.pathTo(at, workload);
  const clusters = owners.flatMap((owner) => {
    const name = valueAt(owner, ['status', 'rayClusterName']);
    return typeof name === 'string' ? graph.named('RayCluster', name) : [];
  });
  const below = [workload, ...clusters].flatMap((each) => [each, ...graph.descendantsOf(each)]);
  const related = [...owners, ...below]
    .filter((each) => namespace && isVisibleFrom(namespace, each))
    .flatMap((each) => podSpecsIn(valueAt(each, ['spec'])).map((spec) => ({ ...at, spec })));
  return maskFor(client, ...related).catch(ignoreApiError);
}

const linesOf = (text: string) =>
  text
    .split(/[\n\r]/)
    .map((line) => line.trimEnd())
    .filter(Boolean);

/** Leaves out Ray's banner, and all but the errors of the process logs that it quotes. */
function withoutRayNoise(log: string): string[] {
  const errorsIn = (quoted: string) => linesOf(quoted).filter((line) => ERROR_LINE.test(line));
  const short = log.replaceAll(PROCESS_LOG, (_, quoted: string) =>
    errorsIn(quoted).slice(-ERRORS_PER_PROCESS_LOG).join('\n'),
  );
  return linesOf(short).filter((line) => !BANNER.test(line));
}

/** The last lines that are not blank. After a failure, Ray's routine output is left out, unless there is nothing else. */
export function excerpt(log: string, mask: Mask, count: number, hasFailed: boolean): string[] {
  // A colour code in the middle of a value would hide it from the mask.
  const text = mask(withoutColour(log));
  const relevant = hasFailed ? withoutRayNoise(text) : [];
  return (relevant.length > 0 ? relevant : linesOf(text))
    .slice(-count)
    .map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
}

/** The end of the run that failed, or why there is none to show. */
export async function lastLines(client: Client, pod: Pod, status: ContainerStatus, { tail, mask }: Quoting) {
  if (!mask) return { unavailable: "it might hold values of the workload's Secrets, which you may not read" };
  const exit = status.state?.terminated ?? status.lastState?.terminated;
  const tailLines = tail + (exit ? RAY_LINES : 0);
  const read = (previous: boolean) =>
    client.text({
      path: pathOf(pods, pod.metadata, 'log'),
      query: { container: status.name, previous, tailLines, limitBytes: MAX_BYTES },
      timeout: 10 * SECOND,
    });
  try {
    const hasRestarted = !status.state?.terminated && status.lastState?.terminated !== undefined;
    let text = await read(hasRestarted);
    // The kubelet may have restarted the container since its status was read.
    if (text.startsWith(GONE)) text = await read(!hasRestarted).catch(() => text);
    if (text.startsWith(GONE)) return { unavailable: 'the node no longer has it' };
    // The limit cuts off the end, and may cut a Secret's value in two.
    if (Buffer.byteLength(text) >= MAX_BYTES) return { unavailable: 'its last lines are longer than 8 MiB' };
    return excerpt(text, mask, tail, exit !== undefined);
  } catch (error) {
    if (error instanceof UserError) return { unavailable: messageOf(error) };
    throw error;
  }
}
