import { isObject, parseJson } from '../lib/json.ts';
import { MINUTE, parseTimestamp, SECOND } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { runPlugin } from './exec-plugin.ts';
import { type ExecPlugin, inlineOrFile, readNamedFile, type Target, type UserEntry } from './kubeconfig.ts';

export interface Credential {
  /** The header's value. */
  authorization?: string;
  cert?: string;
  key?: string;
  /** When to load it again. */
  staleAt: number;
}

/** The kubelet replaces a token file well before the token expires, so a minute's delay is safe. */
const REREAD_FILES_AFTER = MINUTE;
const RENEW_BEFORE_EXPIRY = 10 * SECOND;

const bearer = (token: string | null | undefined) => (token ? `Bearer ${token}` : undefined);

async function fromPlugin(plugin: ExecPlugin, { cluster }: Target): Promise<Credential> {
  const status = await runPlugin(plugin, cluster);
  const expiry = parseTimestamp(status.expirationTimestamp ?? undefined) ?? Infinity;
  return {
    authorization: bearer(status.token),
    cert: status.clientCertificateData || undefined,
    key: status.clientKeyData || undefined,
    staleAt: expiry - RENEW_BEFORE_EXPIRY,
  };
}

/** Renewing it spends the refresh token and rewrites the kubeconfig, which is left to kubectl. */
function oidcToken(token: string | undefined): string {
  const claims = parseJson(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  if (token && isObject(claims) && Number(claims.exp) * SECOND > Date.now()) return token;
  throw new UserError(
    "the kubeconfig's OIDC id-token is missing or has expired; `kubectl version` renews it",
  );
}

function authorizationOf(user: UserEntry): string | undefined {
  if (user.tokenFile) return bearer(readNamedFile(user.tokenFile, 'the token file').trim());
  if (user.token) return bearer(user.token);
  if (user.username)
    return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  return user['auth-provider'] ? bearer(oidcToken(user['auth-provider'].config?.['id-token'])) : undefined;
}

async function load(target: Target): Promise<Credential> {
  const { user } = target;
  const own = {
    authorization: authorizationOf(user),
    cert: inlineOrFile(user['client-certificate-data'], user['client-certificate'], 'the client certificate'),
    key: inlineOrFile(user['client-key-data'], user['client-key'], 'the client key'),
  };
  if (user.exec && !own.authorization && !own.cert) return fromPlugin(user.exec, target);
  return { ...own, staleAt: Date.now() + REREAD_FILES_AFTER };
}

/** Node sends each character of a header as one byte, and Kubernetes reads UTF-8. */
const headerText = (value: string) => Buffer.from(value).toString('latin1');

export function impersonationHeaders(user: UserEntry): Record<string, string[]> {
  if (!user.as) return {};
  const escaped = (key: string) => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
  const fields: [string, string[]][] = [
    ['user', [user.as]],
    ['uid', user['as-uid'] ? [user['as-uid']] : []],
    ['group', user['as-groups'] ?? []],
    ...Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
      `extra-${escaped(key)}`,
      values,
    ]),
  ];
  return Object.fromEntries(fields.map(([name, values]) => [`impersonate-${name}`, values.map(headerText)]));
}

/** The current credential, loaded again when it expires or is refused. Concurrent requests share one load. */
export class Credentials {
  readonly #target: Target;
  #current: Credential | undefined;
  #loading: Promise<Credential> | undefined;

  constructor(target: Target) {
    this.#target = target;
  }

  async get(): Promise<Credential> {
    if (this.#current && Date.now() < this.#current.staleAt) return this.#current;
    this.#loading ??= load(this.#target).finally(() => (this.#loading = undefined));
    this.#current = await this.#loading;
    return this.#current;
  }

  refused(credential: Credential): void {
    if (this.#current === credential) this.#current = undefined;
  }
}
