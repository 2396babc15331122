import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import * as z from 'zod';
import { resourceNameOf } from '../../api/kind.ts';
import { suffixFrom } from '../../api/names.ts';
import type { Draft, KubeObject } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { isObject, parseJson, sameJson } from '../../lib/json.ts';
import type { AdmissionContext, AdmissionResult, Claim, Webhook } from '../../plan/admission.ts';
import { patched } from '../../plan/resolve.ts';

const admissionReview = z.object({
  request: z.object({
    uid: z.string(),
    namespace: z.string().default(''),
    dryRun: z.boolean().default(false),
    object: z.custom<Draft>((object) => isObject(object) && isObject(object.metadata)),
  }),
});

type Request = z.output<typeof admissionReview>['request'];

export interface Sources {
  client: Pick<Client, 'get' | 'list' | 'create' | 'patch'>;
  cached: AdmissionContext['cached'];
}

/** Undefined for anything but an AdmissionReview with an object in it. */
export function parseReview(body: string): Request | undefined {
  return admissionReview.safeParse(parseJson(body)).data?.request;
}

/** RFC 6902. Lists are replaced whole, and what is equal is left as the API server sent it. */
function jsonPatch(before: unknown, after: unknown, path = ''): object[] {
  if (sameJson(before, after)) return [];
  if (after === undefined) return [{ op: 'remove', path }];
  if (!isObject(before) || !isObject(after)) return [{ op: 'add', path, value: after }];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    jsonPatch(before[key], after[key], `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`),
  );
}

function responseTo({ uid, object }: Request, result: AdmissionResult<KubeObject>): object {
  if (result.refusal !== undefined)
    return { uid, allowed: false, status: { code: 400, message: result.refusal } };
  const operations = jsonPatch(object, result.object ?? object);
  const patch = Buffer.from(JSON.stringify(operations)).toString('base64');
  return {
    uid,
    allowed: true,
    warnings: result.warnings,
    ...(operations.length > 0 && { patchType: 'JSONPatch', patch }),
  };
}

/** Answers AdmissionReviews for one webhook, doing the reads and the claim that its pure function asks for. */
export class Reviewer {
  readonly #webhook: Webhook;
  readonly #sources: Sources;
  /** Requests that lost a race take turns, or each would lose again to all the others. */
  readonly #retries = pLimit(1);

  constructor(webhook: Webhook, sources: Sources) {
    this.#webhook = webhook;
    this.#sources = sources;
  }

  /** Rejects if the API server fails, or once `signal` says that nobody waits for the answer. */
  async answer(request: Request, signal: AbortSignal): Promise<object> {
    const attempt = async () => {
      const result = await this.#decide(request, signal);
      if (result.refusal !== undefined || !result.claim || request.dryRun) return result;
      return (await this.#claim(result.claim, request.namespace)) ? result : undefined;
    };
    let result = await attempt();
    while (!result) result = await this.#retries(attempt);
    return {
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: responseTo(request, result),
    };
  }

  async #decide({ object, namespace }: Request, signal: AbortSignal): Promise<AdmissionResult<KubeObject>> {
    const { client, cached } = this.#sources;
    const known = new Map<string, unknown>();
    let next: (() => Promise<unknown>) | undefined;
    const recall = <T>(key: string, load: () => Promise<T>): T | undefined => {
      if (!known.has(key)) next ??= async () => known.set(key, await load());
      return known.get(key) as T | undefined;
    };
    const suffixes = new Map<string, string>();
    const context: AdmissionContext = {
      now: Date.now(),
      namespace,
      cached,
      suffix(purpose) {
        const suffix = suffixes.get(purpose) ?? suffixFrom(randomBytes(8));
        suffixes.set(purpose, suffix);
        return suffix;
      },
      read: (kind, name) =>
        recall(`${resourceNameOf(kind)}/${name}`, () => client.get(kind, { namespace, name })),
      readAll(kind, { label, value }) {
        const labelSelector = `${label}=${value}`;
        const load = () => client.list(kind, { namespace, labelSelector });
        return recall(`${resourceNameOf(kind)}?${labelSelector}`, load) ?? [];
      },
    };
    for (;;) {
      signal.throwIfAborted();
      const result = this.#webhook.admit(object, context);
      const load = next;
      if (!load) return result;
      next = undefined;
      await load();
    }
  }

  async #claim({ kind, held, write }: Claim, namespace: string): Promise<boolean> {
    const { client } = this.#sources;
    try {
      if (held) {
        const { metadata } = write as Partial<Draft>;
        const { resourceVersion } = held.metadata;
        await client.patch(kind, held.metadata, { ...write, metadata: { ...metadata, resourceVersion } });
      } else {
        await client.create(kind, patched(write as KubeObject, { metadata: { namespace } }));
      }
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || (held && hasStatus(error, 404))) return false;
      throw error;
    }
  }
}
