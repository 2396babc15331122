import type { Kind } from '../api/kind.ts';
import { isObject, parseJson, valueAt } from '../lib/json.ts';
import { type Client, groupPath } from './client.ts';
import { ApiError } from './errors.ts';
import { readReply } from './http.ts';

// Neither discovery nor OpenAPI needs an RBAC grant.

/** The kind at the first of its versions that the cluster serves, or undefined. */
export async function servedVersion<K extends Kind>(client: Client, kind: K): Promise<K | undefined> {
  for (const version of [kind.version, ...(kind.fallbackVersions ?? [])]) {
    const group = await client.find<{ resources: { name: string }[] }>({
      path: groupPath({ ...kind, version }),
    });
    if (group?.resources.some(({ name }) => name === kind.plural)) return { ...kind, version };
  }
  return undefined;
}

/**
 * Returns how to ask whether the installed CRD's schema has a field, given as a dotted path. A group's document can be
 * megabytes, so asking again fetches it only if it has changed.
 */
export function fieldCheck(client: Client, field: string): (kind: Kind) => Promise<boolean> {
  const path = field.split('.').flatMap((key) => ['properties', key]);
  let last: { etag: string; has: boolean } | undefined;
  return async (kind) => {
    const response = await client.transport.open({
      path: `/openapi/v3${groupPath(kind)}`,
      headers: last && { 'if-none-match': last.etag },
    });
    const { status, body } = await readReply(response);
    if (status === 304 && last) return last.has;
    if (status !== 200 && status !== 404) throw new ApiError(status, body);
    const name = [...kind.group.split('.').toReversed(), kind.version, kind.kind].join('.');
    const schema = valueAt(parseJson(body), ['components', 'schemas', name]);
    // A new CRD is served before its schema is published. An unknown field is only pruned; one left out may matter.
    if (!schema) return (await servedVersion(client, kind)) !== undefined;
    const [{ etag }, has] = [response.headers, isObject(valueAt(schema, path))];
    last = etag ? { etag, has } : undefined;
    return has;
  };
}
