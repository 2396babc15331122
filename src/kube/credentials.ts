import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as z from 'zod';
import { oneLine } from '../model/cause.ts';
import { isObject } from '../model/json.ts';
import { MINUTE, parseTimestamp, SECOND } from '../model/time.ts';
import { UserError } from '../model/user-error.ts';
import { type ExecPlugin, readNamedFile, type Target } from './kubeconfig.ts';

export interface Credential {
  token?: string;
  cert?: string;
  key?: string;
  /** When to load it again. */
  staleAt: number;
}

/** The kubelet replaces a token file well before the token expires, so a minute's delay is safe. */
const REREAD_FILES_AFTER = MINUTE;
const RENEW_BEFORE_EXPIRY = 10 * SECOND;
const PLUGIN_TIMEOUT = 2 * MINUTE;

const pluginOutput = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

export function inlineOrFile(
  base64: string | undefined,
  path: string | undefined,
  what: string,
): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return path && readNamedFile(path, what);
}

function pluginInput(plugin: ExecPlugin, { cluster }: Target): string {
  const { extensions, 'certificate-authority': path, ...info } = cluster;
  const authority = inlineOrFile(info['certificate-authority-data'], path, 'the certificate authority');
  const described = {
    ...info,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const spec = { interactive: false, cluster: plugin.provideClusterInfo ? described : undefined };
  return JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
}

async function runPlugin(plugin: ExecPlugin, target: Target): Promise<string> {
  const env = {
    ...process.env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: pluginInput(plugin, target),
  };
  try {
    const running = promisify(execFile)(plugin.command, plugin.args ?? [], { env, timeout: PLUGIN_TIMEOUT });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    // The error's own message repeats the arguments, which may hold a client secret.
    const { code, stderr } = isObject(error) ? error : {};
    const why =
      code === 'ENOENT'
        ? `it is not installed. ${plugin.installHint ?? ''}`
        : String(stderr) || `exit code ${String(code)}`;
    throw new UserError(oneLine(`the credential plugin ${plugin.command} failed: ${why}`));
  }
}

async function fromPlugin(plugin: ExecPlugin, target: Target): Promise<Credential> {
  const output = await runPlugin(plugin, target);
  try {
    const { status } = pluginOutput.parse(JSON.parse(output));
    const expiry = parseTimestamp(status.expirationTimestamp ?? undefined) ?? Infinity;
    return {
      token: status.token,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      staleAt: expiry - RENEW_BEFORE_EXPIRY,
    };
  } catch {
    throw new UserError(`the credential plugin ${plugin.command} did not print an ExecCredential`);
  }
}

async function load(target: Target): Promise<Credential> {
  const { user } = target;
  const own = {
    token: user.tokenFile ? readNamedFile(user.tokenFile, 'the token file').trim() : user.token,
    cert: inlineOrFile(user['client-certificate-data'], user['client-certificate'], 'the client certificate'),
    key: inlineOrFile(user['client-key-data'], user['client-key'], 'the client key'),
  };
  if (user.exec && !own.token && !own.cert) return fromPlugin(user.exec, target);
  return { ...own, staleAt: Date.now() + REREAD_FILES_AFTER };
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
