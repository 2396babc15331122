// Runs a kubeconfig's credential plugin, which may talk to the user: to show a device code, or to ask for a password.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { isObject, parseJson } from '../lib/json.ts';
import { MINUTE } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { oneLine } from '../plan/cause.ts';
import { authorityOf, type ClusterEntry, type ExecPlugin } from './kubeconfig.ts';

/** With a terminal there is no limit: somebody may be logging in, and can interrupt it. */
const UNATTENDED_TIMEOUT = 2 * MINUTE;

const pluginOutput = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => token || clientCertificateData),
});

function pluginInput(plugin: ExecPlugin, cluster: ClusterEntry, interactive: boolean): string {
  const { extensions, 'certificate-authority': _, ...info } = cluster;
  const authority = authorityOf(cluster);
  const described = {
    ...info,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const spec = { interactive, cluster: plugin.provideClusterInfo ? described : undefined };
  return JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
}

/** No message repeats the plugin's arguments, which may hold a client secret. */
export async function runPlugin(
  plugin: ExecPlugin,
  cluster: ClusterEntry,
): Promise<z.output<typeof pluginOutput>['status']> {
  const failure = (why: string) => new UserError(oneLine(`the credential plugin ${plugin.command} ${why}`));
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  if (plugin.interactiveMode === 'Always' && !interactive)
    throw failure('has interactiveMode Always, and standard input is not a terminal');

  const child = spawn(plugin.command, plugin.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: pluginInput(plugin, cluster, interactive),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const stop = () => {
    child.kill('SIGKILL');
    child.stdout.destroy();
  };
  const deadline = isatty(0) || isatty(2) ? undefined : setTimeout(stop, UNATTENDED_TIMEOUT);
  const [output] = await Promise.all([text(child.stdout), once(child, 'exit')])
    .catch((error: unknown) => {
      const { code } = isObject(error) ? error : {};
      if (code === 'ENOENT') throw failure(`failed: it is not installed. ${plugin.installHint ?? ''}`);
      throw failure(child.pid ? 'did not end within 2 minutes' : `cannot be started: ${String(code)}`);
    })
    .finally(() => clearTimeout(deadline));
  if (child.exitCode !== 0) throw failure(`failed: ${child.signalCode ?? `exit code ${child.exitCode}`}`);

  const { data } = pluginOutput.safeParse(parseJson(output));
  if (!data) throw failure('did not print an ExecCredential with a token or a certificate');
  return data.status;
}
