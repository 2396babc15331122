// Serves the admission webhooks of a family, on every replica.
import { isServiceName } from '../api/names.ts';
import { checkedSetting, type Family, type Flag, flagText, type Settings } from '../common/family.ts';
import { admissionAccess } from '../engine/admission/registration.ts';
import { type AdmissionOptions, serveAdmission } from '../engine/admission/server.ts';
import { UserError } from '../lib/user-error.ts';
import type { Access } from '../plan/controller.ts';
import { parseBindAddress } from './endpoints.ts';
import { POD_ENDPOINT_FLAG, podEndpointAccess } from './pod-endpoint.ts';

export const WEBHOOK_FLAGS: readonly Flag[] = [
  {
    usage: '--webhook-bind-address <address>',
    description: "where GPUPool's webhook is served, or 0 (default: :9443)",
  },
  {
    usage: '--webhook-service <name>',
    description: "its Service, in the operator's namespace (default: muster-webhook)",
  },
  {
    usage: '--webhook-url <url>',
    description: 'where the API server reaches it instead, as from outside the cluster',
  },
  {
    usage: '--webhook-failure-policy <policy>',
    description: 'while it is away, Ignore admits pods unchanged and Fail refuses them (default: Ignore)',
  },
  POD_ENDPOINT_FLAG,
];

function isHttpsOrigin(text: string): boolean {
  return URL.canParse(text) && new URL(text).href === `https://${new URL(text).host}/`;
}

/** Undefined if the webhook is turned off. */
export function webhookSettings({
  flags,
}: Settings): Pick<AdmissionOptions, 'listen' | 'route' | 'failurePolicy'> | undefined {
  const listen = parseBindAddress('--webhook-bind-address', flagText(flags.webhookBindAddress) ?? ':9443');
  const url = flagText(flags.webhookUrl) ?? '';
  const service = flagText(flags.webhookService) ?? 'muster-webhook';
  const failurePolicy = flagText(flags.webhookFailurePolicy) ?? 'Ignore';
  if (failurePolicy !== 'Ignore' && failurePolicy !== 'Fail')
    throw new UserError(`--webhook-failure-policy: "${failurePolicy}" is not Ignore or Fail`);
  const route = url
    ? {
        url: new URL(
          checkedSetting('--webhook-url', url, isHttpsOrigin, 'https://host or https://host:port'),
        ),
      }
    : { service: checkedSetting('--webhook-service', service, isServiceName, "a Service's name") };
  return listen && { listen, route, failurePolicy };
}

const registrationOf = (family: Family, settings: Settings) => ({
  name: `muster-${family.name}`,
  webhooks: family.webhooks?.(settings) ?? [],
});

/** What serving them needs, beyond what the family's controllers declare. */
export function webhookAccess(family: Family): Access[] {
  const admission = family.webhooks ? admissionAccess(registrationOf(family, { flags: {}, env: {} })) : [];
  return [...admission, ...podEndpointAccess(family)];
}

/** Call it once the caches are filled. Returns how to stop, if anything is served. */
export async function serveWebhooks(
  family: Family,
  settings: Settings,
  context: Pick<AdmissionOptions, 'client' | 'log' | 'cached'>,
): Promise<(() => Promise<void>) | undefined> {
  const options = family.webhooks && webhookSettings(settings);
  if (!options) return undefined;
  const { client, log } = context;
  if (!client.inCluster && 'service' in options.route)
    log.warn(
      'outside the cluster, no Service leads to the webhook and no client is injected; give --webhook-url',
    );
  return serveAdmission({
    ...options,
    ...context,
    ...registrationOf(family, settings),
    namespace: client.namespace,
  });
}
