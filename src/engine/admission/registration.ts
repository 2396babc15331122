import { secrets } from '../../api/core-kinds.ts';
import { kindOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { changes, sameJson } from '../../lib/json.ts';
import type { Webhook } from '../../plan/admission.ts';
import type { Access } from '../../plan/controller.ts';
import { type KeyPair, type Keyring, pairToServe, parseKeyring, renewed } from './keyring.ts';

const SECRET_KEY = 'certificates.json';
const SERVICE_PORT = 443;
const TIMEOUT_SECONDS = 10;

export const mutatingWebhookConfigurations = kindOf<KubeObject & { webhooks?: { name: string }[] }>(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
  { clusterScoped: true },
);

export interface Registration {
  /** Of the MutatingWebhookConfiguration. The Secret is `<name>-webhook`. */
  name: string;
  /** Where the Secret and the Service are. */
  namespace: string;
  /** How the API server reaches the replicas. */
  route: { service: string } | { url: URL };
  failurePolicy: 'Ignore' | 'Fail';
  webhooks: readonly Webhook[];
}

const secretName = (name: string) => `${name}-webhook`;
const base64 = (text: string) => Buffer.from(text).toString('base64');

export const pathOfWebhook = ({ name }: Webhook): string => `/mutate/${name}`;

/** All that serving these webhooks takes. */
export function admissionAccess({ name, webhooks }: Pick<Registration, 'name' | 'webhooks'>): Access[] {
  return [
    // It is created by server-side apply, which unlike a plain create can be granted for one name.
    { kind: mutatingWebhookConfigurations, verbs: ['create', 'patch'], names: [name] },
    { kind: secrets, verbs: ['patch'], names: [secretName(name)], ownNamespace: true },
    { kind: secrets, verbs: ['create'], ownNamespace: true },
    ...webhooks.flatMap(({ uses }) => uses),
  ];
}

function hostOf({ route, namespace }: Registration): string {
  return 'url' in route
    ? route.url.hostname.replace(/^\[(.*)\]$/, '$1')
    : `${route.service}.${namespace}.svc`;
}

function entryFor(webhook: Webhook, { route, namespace, failurePolicy }: Registration, keyring: Keyring) {
  const { name, kind, selects } = webhook;
  const path = pathOfWebhook(webhook);
  const address =
    'url' in route
      ? { url: `${route.url.origin}${path}` }
      : { service: { name: route.service, namespace, path, port: SERVICE_PORT } };
  const rule = { apiGroups: [kind.group], apiVersions: [kind.version], resources: [kind.plural] };
  return {
    name,
    admissionReviewVersions: ['v1'],
    clientConfig: { ...address, caBundle: base64(keyring.map(({ ca }) => ca).join('')) },
    rules: [{ ...rule, operations: ['CREATE'], scope: '*' }],
    objectSelector: { matchLabels: { [selects.label]: selects.value } },
    failurePolicy,
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds: TIMEOUT_SECONDS,
  };
}

/** Keeps the Secret and the webhook configuration in order. Every replica runs one, and none needs to lead. */
export class Registrar {
  readonly #client: Client;
  readonly #registration: Registration;
  /** Put back if the Secret is lost, since the other replicas are still serving it. */
  #lastKnown: Keyring = [];

  constructor(client: Client, registration: Registration) {
    this.#client = client;
    this.#registration = registration;
  }

  /** Writes only what is wrong, and returns the certificate to serve. */
  async sync(now: number): Promise<KeyPair> {
    const host = hostOf(this.#registration);
    let keyring: Keyring | undefined;
    while (!keyring) keyring = await this.#agreeOnKeyring(host, now);
    this.#lastKnown = keyring;
    await this.#publish(keyring);
    const pair = pairToServe(keyring, host, now);
    if (!pair) throw new Error(`no certificate could be made for ${host}`);
    return pair;
  }

  /** Undefined if another replica wrote first. */
  async #agreeOnKeyring(host: string, now: number): Promise<Keyring | undefined> {
    const address = { name: secretName(this.#registration.name), namespace: this.#registration.namespace };
    const secret = await this.#client.get(secrets, address);
    const stored = parseKeyring(Buffer.from(secret?.data?.[SECRET_KEY] ?? '', 'base64').toString());
    const keyring = await renewed(stored ?? this.#lastKnown, host, now);
    if (sameJson(keyring, stored)) return keyring;
    const data = { [SECRET_KEY]: base64(JSON.stringify(keyring)) };
    try {
      const metadata = { resourceVersion: secret?.metadata.resourceVersion };
      if (secret) await this.#client.patch(secrets, address, { metadata, data });
      else await this.#client.create(secrets, { metadata: address, data });
      return keyring;
    } catch (error) {
      if (hasStatus(error, 409)) return undefined;
      throw error;
    }
  }

  async #publish(keyring: Keyring): Promise<void> {
    const { name } = this.#registration;
    const webhooks = this.#registration.webhooks.map((each) => entryFor(each, this.#registration, keyring));
    const live = await this.#client.get(mutatingWebhookConfigurations, { name });
    const liveEntry = (entry: { name: string }) => live?.webhooks?.find((each) => each.name === entry.name);
    const configuration = { metadata: { name }, webhooks };
    if (webhooks.some((entry) => changes(entry, liveEntry(entry))))
      await this.#client.apply(mutatingWebhookConfigurations, configuration);
  }
}
