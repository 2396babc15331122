import { randomBytes } from 'node:crypto';
import { pods } from '../../api/core-kinds.ts';
import { apiVersionOf, type Kind } from '../../api/kind.ts';
import { generatedName, suffixFrom } from '../../api/names.ts';
import { type Draft, isOwnedBy, isTerminating, type KubeObject } from '../../api/objects.ts';
import { pathOf } from '../../kube/client.ts';
import { ApiError, hasStatus, isInDoubt } from '../../kube/errors.ts';
import { changes } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Action, Call, Delete, Evict, Patch, SecretGenerator } from '../../plan/actions.ts';
import { assertCallSucceeded, NAME_TAKEN } from '../../plan/refusals.ts';
import { identityLost, type Resolution, resolveAction, type ResolveContext } from '../../plan/resolve.ts';
import { topics } from '../cache/cache.ts';
import type { ControllerContext } from '../context.ts';
import type { View } from '../reconcile/view.ts';
import { AlteredByAdmission, type Failure } from './backoff.ts';
import { generateSecret } from './secrets.ts';

const CALL_TIMEOUT = 30 * SECOND;
const MAX_REMEMBERED_PATCHES = 100_000;

/** A request that changes something. Throwing is a failure; `stale` means that the cache was behind. */
export interface Write {
  /** Writes with one key share a back-off. */
  key: string;
  verb: 'Created' | 'Updated' | 'Deleted' | 'Evicted' | 'Called';
  send(): Promise<{ name: string } | 'needless' | 'stale'>;
}

/** What an action comes to: nothing, not yet, not possible, or a write. */
export type Need = 'nothing' | 'wait' | (Failure & { key: string }) | Write;

export interface Scope {
  /** The resource as the planner read it, and as it is after the commit. */
  read: KubeObject;
  committed: KubeObject;
  view: View;
  /** Asked of the API server once in a pass that adopts. */
  mayAdopt?: Promise<boolean>;
}

const keyFor = (verb: string, { kind, metadata }: KubeObject) =>
  `${verb} ${kind} ${metadata.namespace}/${metadata.name}`;

/** Turns one resource's actions into requests, and gives every answer to the cache. */
export class Applier {
  readonly #context: ControllerContext;
  /** Generated names whose create got no answer. They are used again, so that a lost answer never makes a second object. */
  readonly #unconfirmedNames = new Map<string, string[]>();
  /** Patches that the server accepted without keeping all of them, and the version that came of each. */
  readonly #ineffectivePatches = new Map<string, string>();
  /** Creates whose last pod admission made unrecognisable. They are tried as dry runs until it stops. */
  readonly #altered = new Set<string>();
  /** Others' objects that were read again once, since a cached read may predate their being orphaned. */
  readonly #reread = new Set<string>();

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  needOf(action: Action, scope: Scope): Need | Promise<Need> {
    const { cache, controller } = this.#context;
    const { read, committed, view } = scope;
    const resolveWith = (find: ResolveContext['find']) =>
      resolveAction(action, {
        controller,
        resource: read,
        find,
        refresh: (target) => (target.metadata.uid === read.metadata.uid ? committed : target),
      });
    let unread: { kind: Kind; name: string; namespace?: string } | undefined;
    const resolution = resolveWith((kind, name, namespace) => {
      const watched = view.get(kind, name, namespace);
      if (watched) return watched;
      const topic = topics.object(kind, { name, namespace });
      const known = cache.lookups.peek<KubeObject | undefined>(topic);
      if (known?.value && !isOwnedBy(known.value, read.metadata) && !this.#reread.has(topic))
        this.#reread.add(topic);
      else if (known && known.error === undefined) return known.value;
      // Where a watch would have shown our own object, creating straight away saves a read.
      else if (view.isWatched(kind) && !(action.type === 'keep' && action.shared)) return undefined;
      unread = { kind, name, namespace };
      return undefined;
    });
    if (!unread) return this.#needFor(resolution, scope);
    const { kind, ...address } = unread;
    return cache.read(kind, address).then(({ value, error }): Need => {
      if (error !== undefined)
        return { key: `read ${kind.kind} ${address.name}`, problem: 'failed', message: error };
      const confirmed = resolveWith(() => value);
      return this.#needFor(confirmed, scope);
    });
  }

  #needFor(resolution: Resolution, scope: Scope): Need {
    switch (resolution.type) {
      case 'nothing':
      case 'wait':
        return resolution.type;
      case 'refuse':
        return { key: keyFor('take', resolution.holder), ...NAME_TAKEN };
      case 'create':
        return this.#create(resolution.kind, resolution.draft, resolution.generate);
      case 'patch':
        return this.#patch(resolution, scope);
      case 'delete':
        return this.#delete(resolution);
      case 'evict':
        return this.#evict(resolution);
      case 'call':
        return this.#call(resolution);
    }
  }

  #create(asked: Kind, wanted: Draft, generator: SecretGenerator | undefined): Write {
    const { cache, client } = this.#context;
    const kind = cache.served(asked);
    const { name: fixedName, generateName: prefix = '', namespace } = wanted.metadata;
    // Siblings fail for the same reason, so they back off together.
    const key = `create ${kind.kind} ${namespace}/${fixedName?.replaceAll(/\d+/g, '#') ?? prefix}`;
    const send: Write['send'] = async () => {
      const name =
        fixedName ?? this.#takeUnconfirmedName(key) ?? generatedName(prefix, suffixFrom(randomBytes(8)));
      const keepNameForRetry = () =>
        fixedName ?? this.#unconfirmedNames.set(key, [...(this.#unconfirmedNames.get(key) ?? []), name]);
      try {
        const draft = {
          ...wanted,
          apiVersion: apiVersionOf(kind),
          metadata: { ...wanted.metadata, name },
          ...(generator && { stringData: generateSecret(generator) }),
        };
        cache.wrote(kind, await (kind === pods ? this.#createPod(key, draft) : client.create(kind, draft)));
        return { name };
      } catch (error) {
        if (error instanceof ApiError && error.reason === 'AlreadyExists') {
          const { value, error: unread } = await cache.read(kind, { name, namespace });
          if (value) cache.wrote(kind, value);
          if (unread === undefined) return 'stale';
          keepNameForRetry();
          throw new Error(unread, { cause: error });
        }
        if (isInDoubt(error)) keepNameForRetry();
        // Without its random part, the same refusal reads the same each time and the status is not rewritten.
        if (error instanceof Error && !fixedName) error.message = error.message.replaceAll(name, prefix);
        throw error;
      }
    };
    return { key, verb: 'Created', send };
  }

  /** A pod that admission made unrecognisable would be created again without end, so it is deleted and reported. */
  async #createPod(key: string, draft: Draft): Promise<KubeObject> {
    const { client, controller } = this.#context;
    const create = async (dryRun?: 'All') => {
      const pod = await client.create<KubeObject>(pods, draft, dryRun && { dryRun });
      const lost = identityLost(controller, draft, pod);
      if (!lost) return pod;
      this.#altered.add(key);
      if (!dryRun) await client.delete(pods, pod.metadata);
      throw new AlteredByAdmission(lost);
    };
    if (this.#altered.has(key)) await create('All');
    this.#altered.delete(key);
    return create();
  }

  #takeUnconfirmedName(key: string): string | undefined {
    const names = this.#unconfirmedNames.get(key);
    if (names?.length === 1) this.#unconfirmedNames.delete(key);
    return names?.pop();
  }

  #patch({ kind: asked, target, patch, atVersion, subresource, adopts }: Patch, scope: Scope): Need {
    const { cache, client } = this.#context;
    const kind = cache.served(asked);
    const { uid, name, resourceVersion } = target.metadata;
    const attempt = `${uid} ${JSON.stringify(patch)}`;
    if (this.#ineffectivePatches.get(attempt) === resourceVersion) return 'nothing';
    const precondition = atVersion ? { resourceVersion } : { uid };
    const send: Write['send'] = async () => {
      if (adopts && !(await (scope.mayAdopt ??= this.#isAlive(scope.read)))) return 'stale';
      try {
        const body = { ...patch, metadata: metadataWith(patch, precondition) };
        const answer = cache.wrote(kind, await client.patch(kind, target.metadata, body, { subresource }));
        const isUnchanged = answer.metadata.resourceVersion === resourceVersion;
        if (isUnchanged || changes(patch, answer)) {
          if (this.#ineffectivePatches.size >= MAX_REMEMBERED_PATCHES) this.#ineffectivePatches.clear();
          this.#ineffectivePatches.set(attempt, answer.metadata.resourceVersion);
        }
        return isUnchanged ? 'needless' : { name };
      } catch (error) {
        if (hasStatus(error, 404)) cache.vanished(kind, target);
        if (hasStatus(error, 404, 409) || (hasStatus(error, 422) && error.message.includes('metadata.uid')))
          return 'stale';
        throw error;
      }
    };
    return { key: keyFor('patch', target), verb: 'Updated', send };
  }

  async #isAlive({ metadata }: KubeObject): Promise<boolean> {
    const { cache, client, controller } = this.#context;
    const live = await client.get(cache.served(controller.kind), metadata);
    return live?.metadata.uid === metadata.uid && !isTerminating(live);
  }

  #delete({ kind: asked, target, force }: Delete): Write {
    const { cache, client } = this.#context;
    const kind = cache.served(asked);
    const send: Write['send'] = async () => {
      try {
        const answer = await client.delete(kind, target.metadata, force ? { gracePeriodSeconds: 0 } : {});
        const isGone = force && !answer?.metadata.finalizers?.length;
        if (answer && isTerminating(answer) && !isGone) cache.wrote(kind, answer);
        else cache.vanished(kind, target);
        return target.metadata;
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        // Usually the name now belongs to another object, but a webhook or a busy store can answer so too.
        if ((await client.get(kind, target.metadata))?.metadata.uid === target.metadata.uid) throw error;
        cache.vanished(kind, target);
        return 'needless';
      }
    };
    return { key: keyFor('delete', target), verb: 'Deleted', send };
  }

  #evict({ target }: Evict): Write {
    const { cache, client } = this.#context;
    const { name, namespace, uid } = target.metadata;
    const eviction = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name, namespace },
      deleteOptions: { preconditions: { uid } },
    };
    const send: Write['send'] = async () => {
      try {
        await client.text({
          method: 'POST',
          path: pathOf(pods, target.metadata, 'eviction'),
          body: JSON.stringify(eviction),
          once: true,
        });
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
      // An eviction does not answer with the pod, and the next plan must see that it is leaving.
      const leaving = await client.get(pods, target.metadata);
      if (leaving?.metadata.uid === uid) cache.wrote(pods, leaving);
      else cache.vanished(pods, target);
      return { name };
    };
    return { key: keyFor('evict', target), verb: 'Evicted', send };
  }

  #call(call: Call): Write {
    const { podRequests, prober, log } = this.#context;
    const { pod } = call.endpoint;
    const send: Write['send'] = async () => {
      try {
        assertCallSucceeded(call, await podRequests.send({ ...call, timeout: CALL_TIMEOUT }));
        return pod.metadata;
      } catch (error) {
        if (!call.bestEffort) throw error;
        log.info(
          { pod: pod.metadata.name, error: messageOf(error) },
          `could not ${call.purpose}; going on without`,
        );
        return 'needless';
      } finally {
        prober.discardAnswers(pod);
      }
    };
    return { key: `${keyFor('call', pod)} ${call.method} ${call.path}`, verb: 'Called', send };
  }
}

function metadataWith(patch: object, preconditions: object): object {
  return { ...(patch as { metadata?: object }).metadata, ...preconditions };
}
