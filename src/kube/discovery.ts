import { isObject, valueAt } from '../model/json.ts';
import type { Kind } from '../model/kind.ts';
import { type Client, groupPath } from './client.ts';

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

/** Whether the installed CRD's schema has a field, given as a dotted path. */
export async function schemaHasField(client: Client, kind: Kind, field: string): Promise<boolean> {
  const document = await client.find<unknown>({ path: `/openapi/v3${groupPath(kind)}` });
  const name = [...kind.group.split('.').toReversed(), kind.version, kind.kind].join('.');
  const schema = valueAt(document, ['components', 'schemas', name]);
  // A new CRD is served before its schema is published. A field sent in vain is only pruned; one left out may matter.
  if (!schema) return (await servedVersion(client, kind)) !== undefined;
  const path = field.split('.').flatMap((key) => ['properties', key]);
  return isObject(valueAt(schema, path));
}
