// Gets one cluster to run a Serve config, and remembers on the cluster what it was sent.
//
// The receipt, an annotation with the config's digest, is removed before a config is sent and written after. So
// wherever the operator stops, a receipt that exists is true, and Ray's answers since then are about that config.
import { annotationOf } from '../../../../api/objects.ts';
import { isObject, parseJson } from '../../../../lib/json.ts';
import { parseTimestamp, SECOND, timestamp } from '../../../../lib/time.ts';
import { annotate } from '../../../../plan/actions.ts';
import type { Chain } from '../../../../plan/merge.ts';
import type { Answer, Endpoint } from '../../../../plan/probe.ts';
import type { Seen } from '../../../../plan/seen.ts';
import { type RayCluster, rayClusters } from '../../cluster/api/index.ts';
import { deploy, isRejectedBy, serveProbe, type ServeState } from '../serve-api.ts';
import { applicationNames, asAnnotation, digestOf, type ServeConfig } from '../serve-config.ts';

/** The last config that Ray accepted, as JSON. An upgrade needs it once the spec has moved on. */
const CONFIG_ANNOTATION = 'muster.dev/serve-config';
/** `<digest of the request>@<time>`. */
const RECEIPT_ANNOTATION = 'muster.dev/serve-config-sent';

/** Limits the requests to a Ray that accepts a config and still does not list it. */
const RESEND_AFTER = 10 * SECOND;

export interface ServeTarget {
  /** Omitted, the cluster goes on with what it has. */
  config?: ServeConfig;
  /** For a cluster that is to go on with what it has, and has nothing. */
  fallback?: ServeConfig;
  /** Serve's `target_capacity`, in an incremental upgrade. */
  capacity?: number;
}

export interface Deployment {
  chain: Chain;
  /** The applications that should run. */
  expected: string[];
  /** Ray has accepted the config, or there is nothing to send. */
  delivered: boolean;
  /** When it did so. */
  sentAt?: number;
  answer?: Answer<ServeState>;
  wakeAt?: number;
}

function rememberedConfig(cluster: RayCluster): ServeConfig | undefined {
  const config = parseJson(annotationOf(cluster, CONFIG_ANNOTATION));
  return isObject(config) ? config : undefined;
}

export function wasLastSent(cluster: RayCluster, config: ServeConfig | undefined): boolean {
  const remembered = rememberedConfig(cluster);
  if (!config) return false;
  if (remembered) return digestOf(remembered) === digestOf(config);
  return annotationOf(cluster, RECEIPT_ANNOTATION)?.split('@')[0] === digestOf(config);
}

function requestFor(config: ServeConfig, capacity: number | undefined): ServeConfig {
  return capacity === undefined ? config : { ...config, target_capacity: capacity };
}

function record(cluster: RayCluster, config: ServeConfig, request: ServeConfig, now: number) {
  return annotate(rayClusters, cluster, {
    [CONFIG_ANNOTATION]: asAnnotation(config) ?? null,
    [RECEIPT_ANNOTATION]: `${digestOf(request)}@${timestamp(now)}`,
  });
}

export function planDeployment(
  cluster: RayCluster,
  endpoint: Endpoint,
  target: ServeTarget,
  seen: Seen,
): Deployment {
  const remembered = rememberedConfig(cluster);
  const wanted = target.config ?? remembered;
  const answer = seen.answer(serveProbe(endpoint, wanted));
  const state = answer?.ok ? answer.value : undefined;
  const isEmpty = state !== undefined && Object.keys(state.applications).length === 0;
  if (!wanted) {
    // Another operator deployed this cluster, so only Ray knows what it runs.
    const config = isEmpty ? target.fallback : state?.config;
    const text = config && asAnnotation(config);
    const expected = Object.keys(state?.applications ?? {});
    if (!text) return { chain: [], expected, delivered: state !== undefined, answer };
    const save = isEmpty
      ? annotate(rayClusters, cluster, { [CONFIG_ANNOTATION]: text })
      : record(cluster, config, config, seen.now);
    return { chain: [save], expected, delivered: false, answer };
  }

  const expected = applicationNames(wanted);
  const [digest, sentAt] = annotationOf(cluster, RECEIPT_ANNOTATION)?.split('@') ?? [];
  if (digest === undefined) {
    // A head that lost its state serves the last good config rather than nothing.
    const config = remembered && isEmpty && isRejectedBy(endpoint, seen.refusals) ? remembered : wanted;
    const request = requestFor(config, target.capacity);
    const isResize = target.capacity !== undefined && remembered && digestOf(remembered) === digestOf(config);
    const send = deploy(endpoint, request, isResize ? 'capacity' : 'applications');
    return { chain: [send, record(cluster, config, request, seen.now)], expected, delivered: false, answer };
  }

  const removeReceipt = [annotate(rayClusters, cluster, { [RECEIPT_ANNOTATION]: null })];
  if (digest !== digestOf(requestFor(wanted, target.capacity)))
    return { chain: removeReceipt, expected, delivered: false, answer };
  if (!state || expected.every((name) => Object.hasOwn(state.applications, name)))
    return { chain: [], expected, delivered: true, sentAt: parseTimestamp(sentAt), answer };
  const resendAt = (parseTimestamp(sentAt) ?? 0) + RESEND_AFTER;
  if (seen.now < resendAt) return { chain: [], expected, delivered: false, answer, wakeAt: resendAt };
  return { chain: removeReceipt, expected, delivered: false, answer };
}
