import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import * as z from 'zod';
import { fieldPath } from '../api/schema.ts';
import { textOf } from '../lib/encoding.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import { parseYaml } from '../lib/yaml.ts';

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

const clusterSchema = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': z.boolean().nullish(),
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});

const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  installHint: text,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always', '']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  exec: execSchema.nullish(),
  as: text,
  'as-groups': z.array(z.string()).nullish(),
  'as-uid': text,
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  username: text,
  password: text,
  'auth-provider': z.object({ name: text, config: z.object({ 'id-token': text }).nullish() }).nullish(),
});

const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text });
const named = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.array(z.object({ name: z.coerce.string(), ...shape })).nullish();

// Entries are checked only once chosen, so that a broken one for another cluster does no harm.
const fileSchema = z.object({
  'current-context': text,
  clusters: named({ cluster: z.unknown().optional() }),
  users: named({ user: z.unknown().optional() }),
  contexts: named({ context: z.unknown().optional() }),
});

export type ClusterEntry = z.output<typeof clusterSchema>;
export type UserEntry = z.output<typeof userSchema>;
export type ExecPlugin = z.output<typeof execSchema>;

/** One cluster and one user, with every path made absolute. */
export interface Target {
  cluster: ClusterEntry;
  user: UserEntry;
  namespace: string;
  inCluster: boolean;
  /** Its name in the kubeconfig. */
  context?: string;
  /** For the variables that name a proxy or the machine's certificate authorities. */
  env: NodeJS.ProcessEnv;
}

export interface TargetChoice {
  kubeconfig?: string;
  context?: string;
  env?: NodeJS.ProcessEnv;
  /** Where a pod finds its ServiceAccount's files. */
  serviceAccountFolder?: string;
}

type Entries = Omit<Target, 'env'>;
type ConfigFile = z.output<typeof fileSchema> & { path: string };

function checked<S extends z.ZodType>(schema: S, value: unknown, where: string): z.output<S> {
  const result = schema.safeParse(value ?? {});
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new UserError(`${where}: ${fieldPath(issue?.path ?? []) || 'the top level'}: ${issue?.message}`);
}

export function readNamedFile(path: string, what: string): string {
  try {
    return textOf(readFileSync(path));
  } catch (error) {
    throw new UserError(`cannot read ${what} ${path}: ${messageOf(error).split(',')[0]}`);
  }
}

export function inlineOrFile(
  base64: string | undefined,
  path: string | undefined,
  what: string,
): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return path && readNamedFile(path, what);
}

export const authorityOf = (cluster: ClusterEntry): string | undefined =>
  inlineOrFile(
    cluster['certificate-authority-data'],
    cluster['certificate-authority'],
    'the certificate authority',
  );

function readConfigFile(path: string): ConfigFile {
  const { value, error } = parseYaml(readNamedFile(path, 'the kubeconfig'));
  if (error !== undefined) throw new UserError(`kubeconfig ${path} is not valid YAML: ${error}`);
  return { ...checked(fileSchema, value, `kubeconfig ${path}`), path };
}

/** As in kubectl, the first file to define a name wins, and a path is relative to the file that holds it. */
function entry<S extends z.ZodType>(
  files: readonly ConfigFile[],
  section: 'cluster' | 'user' | 'context',
  name: string,
  schema: S,
) {
  for (const file of files) {
    const found: Record<string, unknown> | undefined = file[`${section}s`]?.find(
      (item) => item.name === name,
    );
    if (!found) continue;
    const absolute = (path: string | undefined) => path && resolve(dirname(file.path), path);
    return {
      value: checked(schema, found[section], `kubeconfig ${file.path}: ${section} "${name}"`),
      absolute,
    };
  }
  const known = files.flatMap((file) => file[`${section}s`] ?? []).map((item) => item.name);
  throw new UserError(`the kubeconfig has no ${section} "${name}"; it has ${known.join(', ') || 'none'}`);
}

function userFrom(files: readonly ConfigFile[], name: string | undefined): UserEntry {
  if (!name) return userSchema.parse({});
  const { value: user, absolute } = entry(files, 'user', name, userSchema);
  if (user['auth-provider'] && user['auth-provider'].name !== 'oidc') {
    throw new UserError(
      `kubeconfig user "${name}" uses an auth-provider other than oidc, which is not supported; use an exec plugin or a token`,
    );
  }
  // To ignore these would be to act with more rights than were asked for.
  if (
    !user.as &&
    (user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length)
  )
    throw new UserError(`kubeconfig user "${name}" has as-uid, as-groups or as-user-extra; set "as" too`);
  for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const)
    user[key] = absolute(user[key]);
  const { exec } = user;
  if (exec && ['/', sep].some((slash) => exec.command.includes(slash)))
    exec.command = absolute(exec.command) ?? exec.command;
  return user;
}

function fromFiles(paths: readonly string[], contextName: string | undefined): Entries {
  const files = paths.map(readConfigFile);
  const name = contextName ?? files.find((file) => file['current-context'])?.['current-context'];
  if (!name)
    throw new UserError(`kubeconfig ${paths.join(delimiter)} has no current-context; pass --context`);
  const context = entry(files, 'context', name, contextSchema).value;
  const { value: cluster, absolute } = entry(files, 'cluster', context.cluster, clusterSchema);
  cluster['certificate-authority'] = absolute(cluster['certificate-authority']);
  return {
    cluster,
    user: userFrom(files, context.user),
    namespace: context.namespace ?? 'default',
    inCluster: false,
    context: name,
  };
}

function fromServiceAccount(host: string, port: string, folder: string): Entries {
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  return {
    cluster: clusterSchema.parse({ server, 'certificate-authority': join(folder, 'ca.crt') }),
    user: userSchema.parse({ tokenFile: join(folder, 'token') }),
    namespace: readNamedFile(join(folder, 'namespace'), "the ServiceAccount's file").trim(),
    inCluster: true,
  };
}

function chooseEntries(
  { kubeconfig, context, serviceAccountFolder }: TargetChoice,
  env: NodeJS.ProcessEnv,
): Entries {
  if (kubeconfig) return fromFiles([kubeconfig], context);
  if (env.KUBECONFIG) {
    const paths = env.KUBECONFIG.split(delimiter).filter((path) => path && existsSync(path));
    if (paths.length === 0) throw new UserError(`KUBECONFIG names no file that exists: ${env.KUBECONFIG}`);
    return fromFiles(paths, context);
  }
  if (env.KUBERNETES_SERVICE_HOST && !context) {
    const folder = serviceAccountFolder ?? '/var/run/secrets/kubernetes.io/serviceaccount';
    return fromServiceAccount(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443', folder);
  }
  const usual = join(env.HOME ?? homedir(), '.kube', 'config');
  if (existsSync(usual)) return fromFiles([usual], context);
  throw new UserError(
    'no cluster to talk to: pass --kubeconfig, set KUBECONFIG, or start one with `muster sandbox up`',
  );
}

/** Tries `--kubeconfig`, KUBECONFIG, the pod's own ServiceAccount and ~/.kube/config, in that order. */
export function chooseTarget(choice: TargetChoice): Target {
  const { env = process.env } = choice;
  return { ...chooseEntries(choice, env), env };
}
