import { randomBytes } from 'node:crypto';
import { events } from '../../api/core-kinds.ts';
import { isSameResource, type Kind, resourceNameOf } from '../../api/kind.ts';
import { suffixFrom } from '../../api/names.ts';
import { type KubeObject, oldestFirst, type Pod } from '../../api/objects.ts';
import type { Address } from '../../kube/client.ts';
import { fieldCheck, servedVersion } from '../../kube/discovery.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Answer, LogProbe, Probe } from '../../plan/probe.ts';
import type { Index, Refusal, Seen } from '../../plan/seen.ts';
import { declared, scopeOf } from '../../plan/selection.ts';
import { topics } from '../cache/cache.ts';
import type { Informer } from '../cache/informer.ts';
import type { Known } from '../cache/lookups.ts';
import { isNewer, keyOf } from '../cache/store.ts';
import type { Subscriber } from '../cache/subscriptions.ts';
import type { ControllerContext } from '../context.ts';
import { readLog } from '../probes/pod-logs.ts';
import { Prober, type Question } from '../probes/prober.ts';

/** Two watches can hold the same object, one of them later than the other. */
export function newestOfEach(lists: readonly (readonly KubeObject[])[]): readonly KubeObject[] {
  const filled = lists.filter(({ length }) => length > 0);
  if (filled.length < 2) return filled[0] ?? lists[0] ?? [];
  const newest = new Map<string, KubeObject>();
  for (const object of filled.flat()) {
    const rival = newest.get(keyOf(object.metadata));
    if (!rival || isNewer(object.metadata.resourceVersion, rival.metadata.resourceVersion))
      newest.set(keyOf(object.metadata), object);
  }
  return [...newest.values()];
}

/** The cache as one pass reads it. It subscribes the resource to whatever is read through it. */
export class View implements Seen {
  readonly now = Date.now();
  readonly refusals: readonly Refusal[];
  /** Something was asked for that has yet to be read, so a plan made from this view must be discarded. */
  incomplete = false;
  /** A probe has yet to get its first answer. */
  unanswered = false;
  readonly #context: ControllerContext;
  readonly #resource: KubeObject;
  readonly #subscriber: Subscriber;
  readonly #suffixes = new Map<string, string>();

  constructor(
    context: ControllerContext,
    resource: KubeObject,
    subscriber: Subscriber,
    refusals: readonly Refusal[],
  ) {
    this.#context = context;
    this.#resource = resource;
    this.#subscriber = subscriber;
    this.refusals = refusals;
  }

  suffix(purpose: string): string {
    const suffix = this.#suffixes.get(purpose) ?? suffixFrom(randomBytes(8));
    this.#suffixes.set(purpose, suffix);
    return suffix;
  }

  list<T extends KubeObject>(kind: Kind<T>, by: Index): readonly T[] {
    const namespace = scopeOf(this.#resource, kind);
    const lists = this.#informers(kind, namespace).map((informer) => {
      const { bucket, objects } = informer.store.list(by, namespace);
      this.#subscriber.read(topics.bucket(informer, bucket));
      return objects;
    });
    return newestOfEach(lists) as T[];
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    const address = this.#address(kind, name, namespace);
    const topic = topics.object(kind, address);
    const ignoresStatus = this.#context.controller.uses.some(
      (use) => use.ignoresStatus && isSameResource(use.kind, kind),
    );
    this.#subscriber.read(ignoresStatus ? topics.besideStatus(topic) : topic);
    const held = this.#informers(kind, address.namespace).flatMap(
      ({ store }) => store.get(keyOf(address)) ?? [],
    );
    return (held.length > 1 ? newestOfEach(held.map((object) => [object])) : held)[0] as T | undefined;
  }

  lookUp<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    const address = this.#address(kind, name, namespace);
    return (
      this.get(kind, name, namespace) ??
      this.#known(topics.object(kind, address), `${kind.kind} ${name}`, () =>
        this.#context.cache.read(kind, address),
      )
    );
  }

  serves(kind: Kind, field?: string): boolean {
    const { cache, client } = this.#context;
    const [informer] = cache.informersOf(kind);
    if (informer) {
      this.#subscriber.read(topics.served(kind));
      if (!informer.served || field === undefined) return informer.served !== undefined;
    }
    const topic = topics.served(kind, field);
    const hasField = field && fieldCheck(client, field);
    const ask = async () =>
      hasField ? hasField(cache.served(kind)) : (await servedVersion(client, kind)) !== undefined;
    this.#subscriber.read(topic);
    return (
      this.#known(topic, `the definition of ${kind.kind}`, () => cache.lookups.load(topic, ask)) ?? false
    );
  }

  warning({ kind, metadata: { name, namespace, uid } }: KubeObject, reason: string): string | undefined {
    const { cache, client } = this.#context;
    const fieldSelector = `type=Warning,reason=${reason},involvedObject.uid=${uid}`;
    const topic = `events ${fieldSelector}`;
    const ask = async () =>
      (await client.list(events, { namespace, fieldSelector })).toSorted(oldestFirst).at(-1)?.message;
    this.#subscriber.read(topic);
    return this.#known(topic, `the Events of ${kind} ${name}`, () => cache.lookups.load(topic, ask));
  }

  answer<T>(probe: Probe<T>): Answer<T> | undefined {
    const reader = `${this.#context.controller.name}/${this.#resource.metadata.uid}`;
    return this.#answerTo(Prober.topicOf(probe, reader), probe);
  }

  log(probe: LogProbe): Answer<string> | undefined {
    const { endpoint, end } = probe;
    const [client, resource] = [this.#context.client, this.#resource];
    const topic = `log ${resource.metadata.uid} ${endpoint.pod.metadata.uid} ${endpoint.container} ${JSON.stringify(end)}`;
    return this.#answerTo(topic, { ...probe, ask: () => readLog(client, resource, probe) });
  }

  deletedPods(by: Index): readonly Pod[] {
    return this.#context.cache.deletedPods.list(by, this.#resource.metadata.namespace);
  }

  #answerTo<T>(topic: string, probe: Question<T>): Answer<T> | undefined {
    const { namespace } = this.#resource.metadata;
    if (namespace && probe.endpoint.pod.metadata.namespace !== namespace)
      throw new Error("a probe may not leave the resource's namespace");
    this.#subscriber.read(topic);
    const answer = this.#context.prober.answer(topic, probe);
    this.unanswered ||= !answer;
    return answer;
  }

  isWatched(kind: Kind): boolean {
    return this.#informers(kind, undefined).length > 0;
  }

  #address(kind: Kind, name: string, namespace: string | undefined): Address {
    return { name, namespace: scopeOf(this.#resource, kind, namespace) };
  }

  #informers(kind: Kind, namespace: string | undefined): Informer[] {
    const informers = this.#context.informers.get(resourceNameOf(kind));
    if (!informers) declared(this.#context.controller, kind);
    return informers?.filter((informer) => informer.covers(namespace)) ?? [];
  }

  #known<T>(topic: string, what: string, load: () => Promise<Known<T>>): T | undefined {
    const known = this.#context.cache.lookups.peek<T>(topic);
    if (known?.error !== undefined) throw new UserError(`could not read ${what}: ${known.error}`);
    if (known) return known.value;
    this.incomplete = true;
    void load();
    return undefined;
  }
}
