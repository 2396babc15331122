import { type Client, pathOf } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { pods, secrets } from '../../model/core-kinds.ts';
import type { Pod } from '../../model/objects.ts';
import { SECOND } from '../../model/time.ts';
import { messageOf, UserError } from '../../model/user-error.ts';
import { containerStatuses } from '../../pods/state.ts';

const MAX_BYTES = 2 ** 20;
const MAX_LINE_LENGTH = 300;
/** Hiding a value such as `1` would hide the log. */
const SHORTEST_SECRET = 4;
/** The kubelet's answer, with status 200, once a container's files are gone. */
const GONE = 'unable to retrieve container logs';

function secretsOf({ spec }: Pod): Set<string> {
  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  const names = [
    ...containers.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name)),
    ...containers.flatMap(({ envFrom = [] }) => envFrom.map(({ secretRef }) => secretRef?.name)),
    ...(spec.volumes ?? []).flatMap(({ secret, projected }) => [
      secret?.secretName,
      ...(projected?.sources ?? []).map((source) => source.secret?.name),
    ]),
  ];
  return new Set(names.filter((name) => name !== undefined));
}

/**
 * Hides the values of the Secrets that a pod is given, in text that its programs wrote and that may end up in a ticket.
 * Undefined if one of them may not be read, so that there is no telling.
 */
async function censorFor(client: Client, pod: Pod): Promise<((text: string) => string) | undefined> {
  try {
    const { namespace } = pod.metadata;
    const found = await Promise.all(
      [...secretsOf(pod)].map((name) => client.get(secrets, { name, namespace })),
    );
    const values = found
      .flatMap((secret) => Object.values(secret?.data ?? {}))
      .flatMap((encoded) => [encoded, ...Buffer.from(encoded, 'base64').toString().split('\n')])
      .map((value) => value.trim())
      .filter((value) => value.length >= SHORTEST_SECRET)
      .toSorted((a, b) => b.length - a.length);
    return (text) => values.reduce((rest, value) => rest.replaceAll(value, '[secret]'), text);
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** The end of the run that failed, or why there is none to show. */
export async function lastLines(
  client: Client,
  pod: Pod,
  container: string,
  count: number,
): Promise<string[] | { unavailable: string }> {
  const censor = await censorFor(client, pod);
  if (!censor) return { unavailable: "it might hold values of the pod's Secrets, which you may not read" };
  const status = containerStatuses(pod).find(({ name }) => name === container);
  const read = (previous: boolean) =>
    client.text({
      path: pathOf(pods, pod.metadata, 'log'),
      query: { container, previous, tailLines: count, limitBytes: MAX_BYTES },
      timeout: 10 * SECOND,
    });
  try {
    const hasMovedOn = !status?.state?.terminated && status?.lastState?.terminated !== undefined;
    let text = await read(hasMovedOn);
    // The kubelet may have restarted the container since its status was read.
    if (text.startsWith(GONE)) text = await read(!hasMovedOn).catch(() => text);
    if (text.startsWith(GONE)) return { unavailable: 'the node no longer has it' };
    const lines = censor(text)
      .split('\n')
      .map((line) => line.trimEnd())
      .filter(Boolean);
    return lines.map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
  } catch (error) {
    if (error instanceof UserError) return { unavailable: messageOf(error) };
    throw error;
  }
}
