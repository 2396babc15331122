import { secrets } from '../api/core-kinds.ts';
import type { Pod } from '../api/objects.ts';
import type { Client } from './client.ts';

export type Mask = (text: string) => string;

/** Hiding a value such as `1` would hide the log. */
const SHORTEST_SECRET = 4;

/** The pod must be whole, not as cached. */
export function secretNamesOf({ spec }: Pod): string[] {
  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  const names = [
    ...containers.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name)),
    ...containers.flatMap(({ envFrom = [] }) => envFrom.map(({ secretRef }) => secretRef?.name)),
    ...(spec.volumes ?? []).flatMap(({ secret, projected }) => [
      secret?.secretName,
      ...(projected?.sources ?? []).map((source) => source.secret?.name),
    ]),
  ];
  return names.filter((name) => name !== undefined);
}

/** Hides the values of the Secrets that pods of one namespace are given. Throws if one may not be read. */
export function maskFor(client: Client, ...pods: readonly Pod[]): Promise<Mask> {
  return maskOfSecrets(client, pods[0]?.metadata.namespace, pods.flatMap(secretNamesOf));
}

export async function maskOfSecrets(
  client: Client,
  namespace: string | undefined,
  names: readonly string[],
): Promise<Mask> {
  const found = await Promise.all(
    [...new Set(names)].map((name) => client.get(secrets, { name, namespace })),
  );
  const values = found
    .flatMap((secret) => Object.values(secret?.data ?? {}))
    .flatMap((encoded) => [encoded, ...Buffer.from(encoded, 'base64').toString().split('\n')])
    .map((value) => value.trim())
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
  const longestFirst = [...new Set(values)].toSorted((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, value) => rest.replaceAll(value, '[secret]'), text);
}
