import { setTimeout as sleep } from 'node:timers/promises';
import { customResourceDefinitions, namespaces, serviceAccounts } from '../../api/core-kinds.ts';
import { customResourceDefinition, type ResourceDefinition } from '../../api/crd.ts';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { type Client, groupPath } from '../../kube/client.ts';
import { servedVersion } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { MINUTE } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';

const TIMEOUT = 3 * MINUTE;

interface Created {
  kind: Kind;
  object: KubeObject;
}

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

async function waitFor(what: string, isDone: () => Promise<unknown>): Promise<void> {
  const deadline = performance.now() + TIMEOUT;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new UserError(`gave up waiting for ${what}`);
    await sleep(200);
  }
}

/** What the demo creates, in a namespace of its own. It changes nothing else, and removes exactly these. */
export class CreatedObjects {
  /** What it created and could not remove, and why. */
  readonly leftBehind: string[] = [];
  readonly #client: Client;
  readonly #created: Created[] = [];
  readonly #definitions: { defined: Kind; object: KubeObject }[] = [];

  constructor(client: Client) {
    this.#client = client;
  }

  get hasCreated(): boolean {
    return this.#created.length + this.#definitions.length > 0;
  }

  /** Installs those that the cluster lacks, and returns their kinds. */
  async define(definitions: readonly ResourceDefinition[]): Promise<Kind[]> {
    for (const definition of definitions) {
      const { kind } = definition;
      if (await servedVersion(this.#client, kind)) continue;
      const crd = customResourceDefinition(definition);
      const object = await this.#client.create(customResourceDefinitions, crd);
      this.#definitions.push({ defined: kind, object });
      await waitFor(`the CRD ${object.metadata.name}`, () => servedVersion(this.#client, kind));
    }
    return this.#definitions.map(({ defined }) => defined);
  }

  async createNamespace(): Promise<string> {
    const object = await this.#client.create(namespaces, { metadata: { generateName: 'muster-demo-' } });
    this.#created.push({ kind: namespaces, object });
    const namespace = object.metadata.name;
    await waitFor(`the namespace ${namespace}`, () =>
      this.#client.get(serviceAccounts, { namespace, name: 'default' }),
    );
    return namespace;
  }

  async create(manifest: Manifest, namespace: string): Promise<Created> {
    const kind = await this.#kindOf(manifest);
    const metadata = { ...manifest.metadata, namespace: kind.clusterScoped ? undefined : namespace };
    const object = await this.#client.create(kind, { ...manifest, metadata }, { fieldValidation: 'Strict' });
    this.#created.push({ kind, object });
    return { kind, object };
  }

  /** Do this while the operator runs, since it has finalizers to remove. */
  async removeObjects(): Promise<void> {
    for (const created of this.#created.splice(0).toReversed()) await this.#remove(created);
  }

  /** Deleting a CRD deletes every object of its kind, so one that anybody has come to use stays. */
  async removeDefinitions(): Promise<void> {
    for (const { defined, object } of this.#definitions.splice(0)) {
      const users = await this.#client.list(defined).catch(() => undefined);
      if (users?.length === 0) await this.#remove({ kind: customResourceDefinitions, object });
      else this.leftBehind.push(`the CRD ${object.metadata.name}, which may be in use`);
    }
  }

  async #remove({ kind, object: { metadata } }: Created): Promise<void> {
    try {
      await this.#client.delete(kind, metadata);
      await waitFor(
        'its deletion',
        async () => (await this.#client.get(kind, metadata))?.metadata.uid !== metadata.uid,
      );
    } catch (error) {
      // A conflict means that ours is gone, and somebody else's has its name.
      if (!hasStatus(error, 409)) this.leftBehind.push(`${kind.kind} ${metadata.name} (${messageOf(error)})`);
    }
  }

  async #kindOf({ apiVersion, kind }: Manifest): Promise<Kind> {
    const [version = '', group = ''] = apiVersion.split('/').toReversed();
    const served = await this.#client.find<{ resources: ApiResource[] }>({
      path: groupPath({ group, version }),
    });
    const resource = served?.resources.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!resource) throw new UserError(`the cluster has no kind ${kind} in ${apiVersion}`);
    return { group, version, kind, plural: resource.name, clusterScoped: !resource.namespaced };
  }
}
