// Which proxy an API server is reached through, by the rules of kubectl and other Go programs.
import { BlockList, isIP } from 'node:net';
import { UserError } from '../lib/user-error.ts';
import type { Target } from './kubeconfig.ts';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];
const LOOPBACK = ['127.0.0.0/8', '::1'];

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export const portOf = (url: URL): number =>
  Number(url.port || (url.protocol === 'https:' ? 443 : url.protocol === 'http:' ? 80 : 1080));

const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** `range` is an address or a CIDR block. */
function isWithin(host: string, range: string): boolean {
  const [, address = '', bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  const length = isIP(address) === 6 ? 128 : 32;
  if (!isIP(address) || Number(bits) > length) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(bits ?? length), familyOf(address));
  return list.check(host, familyOf(host));
}

/** An entry of NO_PROXY. `a.org` covers that name and those below it, and `.a.org` only those below. */
function covers(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):(\d+)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(server)) return false;
  const pattern = (bracketed ?? plain ?? entry).replace(/^\*\./, '.');
  const host = hostOf(server);
  if (isIP(host)) return isWithin(host, pattern);
  return pattern !== '' && (host === pattern || host.endsWith(pattern.replace(/^\.?/, '.')));
}

/** Proxy variables are often given to every pod for the sake of the internet, with no entry for the cluster's own server. */
function isPodsOwn(host: string, env: NodeJS.ProcessEnv): boolean {
  const own = env.KUBERNETES_SERVICE_HOST;
  return !!own && (host === own || /^kubernetes(\.default(\.svc(\..+)?)?)?$/.test(host));
}

function variableFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const host = hostOf(server);
  if (host === 'localhost' || isPodsOwn(host, env)) return undefined;
  const exempt = [...LOOPBACK, ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  if (exempt.some((entry) => covers(entry.trim(), server))) return undefined;
  const name = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  return [name, name.toLowerCase()].find((each) => env[each]);
}

function parseProxy(text: string, source: string): URL {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  // The text may hold a password, so it is not repeated.
  if (!url?.hostname || !SCHEMES.includes(url.protocol))
    throw new UserError(`${source} must be a URL that begins with http://, https:// or socks5://`);
  return url;
}

export function proxyFor(server: URL, { cluster, inCluster, env }: Target): URL | undefined {
  if (cluster['proxy-url']) return parseProxy(cluster['proxy-url'], "the kubeconfig's proxy-url");
  const variable = inCluster ? undefined : variableFor(server, env);
  return variable ? parseProxy(env[variable] ?? '', variable) : undefined;
}
