// Says which right is missing, to a user who may never have heard of RBAC.
import { type Kind, resourceNameOf } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import { UserError } from '../lib/user-error.ts';
import type { Verb } from '../plan/controller.ts';

export interface Right {
  verb: Verb;
  kind: Kind;
  subresource?: string;
}

const REFUSAL =
  /cannot (\w+) resource "([^"/]+)(\/[^"]+)?" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;
const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const inWords = new Intl.ListFormat('en', { type: 'disjunction' });

/** Asking again will not help. */
export class MissingRight extends UserError {
  constructor(rights: readonly string[], namespace: string | undefined) {
    const advice = namespace
      ? ` in namespace ${namespace}; ask an administrator for Kubernetes' edit role there, or choose another namespace with -n`
      : ' across the cluster; ask an administrator for that right';
    super(`you may not ${inWords.format(rights)}${advice}`);
  }
}

/** Any other error is returned as it is, a 403 for a quota or a policy too. */
export function explainForbidden(error: unknown): unknown {
  const match = hasStatus(error, 403) && REFUSAL.exec(error.message);
  if (!match) return error;
  const [, verb, plural, subresource = '', group, namespace] = match;
  return new MissingRight([`${verb} ${plural}${group && `.${group}`}${subresource}`], namespace);
}

async function isDenied(client: Client, namespace: string | undefined, { verb, kind, subresource }: Right) {
  const resourceAttributes = { namespace, verb, group: kind.group, resource: kind.plural, subresource };
  const body = JSON.stringify({ spec: { resourceAttributes } });
  try {
    type Review = { status?: { allowed?: boolean } };
    const { status } = await client.json<Review>({ method: 'POST', path: ACCESS_REVIEWS, body });
    return status?.allowed === false;
  } catch (error) {
    // A cluster that will not say may still allow it.
    if (error instanceof ApiError && error.status !== 401) return false;
    throw error;
  }
}

/** Names all the missing rights at once, before anything is half done. */
export async function requireRights(client: Client, namespace: string | undefined, rights: readonly Right[]) {
  const denied = await Promise.all(rights.map((right) => isDenied(client, namespace, right)));
  const missing = rights
    .filter((_, index) => denied[index])
    .map(
      ({ verb, kind, subresource }) =>
        `${verb} ${resourceNameOf(kind)}${subresource ? `/${subresource}` : ''}`,
    );
  if (missing.length > 0) throw new MissingRight([...new Set(missing)], namespace);
}
