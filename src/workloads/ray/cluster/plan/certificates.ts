// Has cert-manager issue a cluster's own authority, and from it one certificate for the head and one for all workers.
import { findCondition } from '../../../../api/conditions.ts';
import { pods, secrets } from '../../../../api/core-kinds.ts';
import {
  annotationOf,
  createdAt,
  isOwnedBy,
  isOwnerless,
  isTerminating,
  ownerReferenceTo,
  type Pod,
} from '../../../../api/objects.ts';
import { isFinished, isReady } from '../../../../common/pods/state.ts';
import { MINUTE, parseTimestamp } from '../../../../lib/time.ts';
import { type Action, annotate, keep, patch } from '../../../../plan/actions.ts';
import { aboutOf, causeFrom, mergeWaits, stuck, type Wait, waiting } from '../../../../plan/cause.ts';
import type { Seen } from '../../../../plan/seen.ts';
import { APP_LABELS, CLUSTER_LABEL, type NodeType, serviceHost } from '../../names.ts';
import { type Certificate, certificates, issuers } from '../api/children.ts';
import { headServiceName } from '../build/services.ts';
import { tlsSecretName, usesTls } from '../build/tls.ts';
import { CERTIFIED_IP_ANNOTATION } from '../names.ts';
import { isHead, type Validated } from '../observe.ts';
import type { Extra } from './dependents.ts';

const ISSUED_WITHIN = 2 * MINUTE;
const NOT_READY = 'CertificateNotReady';
const NODE_TYPES = ['head', 'worker'] as const;
const EVENTS = { events: { failed: 'MTLSFailedToReconcile', failedUpdate: 'MTLSFailedToReconcile' } };

const days = (count: number) => `${count * 24}h0m0s`;
const authorityName = (cluster: string) => `ray-ca-certificate-${cluster}`;
const leafName = (cluster: string, type: NodeType) => `ray-${type}-cert-${cluster}`;
const caIssuerName = (cluster: string) => `ray-ca-issuer-${cluster}`;
const issuerRef = (name: string) => ({ name, kind: issuers.kind, group: issuers.group });

function metadataOf({ cluster }: Validated, name: string, component: string) {
  const labels = { ...APP_LABELS, [CLUSTER_LABEL]: cluster.metadata.name };
  return { name, labels: { ...labels, 'app.kubernetes.io/component': component } };
}

function keepAuthority(observed: Validated): Action[] {
  const { name, uid } = observed.resource.metadata;
  // An adopted authority stays, since running pods trust no other.
  const live = observed.seen.get(certificates, authorityName(name));
  const secretName = live?.spec.secretName ?? `${name}-ca-secret-${uid.slice(0, 8)}`;
  const selfSigned = metadataOf(observed, `ray-selfsigned-issuer-${name}`, 'selfsigned-issuer');
  const spec = {
    isCA: true,
    commonName: `ray-ca-${name}`,
    secretName,
    duration: days(3650),
    renewBefore: days(30),
    privateKey: { algorithm: 'RSA', size: 4096 },
    issuerRef: issuerRef(selfSigned.name),
  };
  const signer = {
    metadata: metadataOf(observed, caIssuerName(name), 'ca-issuer'),
    spec: { ca: { secretName } },
  };
  return [
    keep(issuers, { metadata: selfSigned, spec: { selfSigned: {} } }, EVENTS),
    keep(
      certificates,
      { metadata: metadataOf(observed, authorityName(name), 'ca-certificate'), spec },
      EVENTS,
    ),
    keep(issuers, signer, { owns: ['spec.ca.secretName'], ...EVENTS }),
  ];
}

/** The pods that use a certificate and have an address. */
function holdersOf({ children }: Validated, type: NodeType): Pod[] {
  return children.owned.filter(
    (pod) => isHead(pod) === (type === 'head') && pod.status?.podIP && !isFinished(pod),
  );
}

function keepLeaf(observed: Validated, type: NodeType): Action {
  const { cluster, service, settings } = observed;
  const { name, namespace } = cluster.metadata;
  const host = serviceHost(
    service?.metadata.name ?? headServiceName(cluster),
    namespace,
    settings.clusterDomain,
  );
  const addresses = holdersOf(observed, type).flatMap(({ status }) => status?.podIP ?? []);
  const spec = {
    secretName: tlsSecretName(name, type),
    dnsNames: type === 'head' ? ['localhost', host] : ['localhost'],
    ipAddresses: [...new Set(['127.0.0.1', ...addresses])].toSorted(),
    duration: days(90),
    renewBefore: days(15),
    usages: ['digital signature', 'key encipherment', 'server auth', 'client auth'],
    issuerRef: issuerRef(caIssuerName(name)),
  };
  const metadata = metadataOf(observed, leafName(name, type), `${type}-certificate`);
  return keep(certificates, { metadata, spec }, { owns: ['spec.dnsNames', 'spec.ipAddresses'], ...EVENTS });
}

/** Its Secret holds what its spec asks for now. */
function isCurrent({ metadata: { generation = 0 }, status }: Certificate): boolean {
  const ready = findCondition(status?.conditions, 'Ready');
  return ready?.status === 'True' && (ready.observedGeneration ?? generation) >= generation;
}

/** Each new address makes a certificate unready for a moment, and other pods need not wait for that. */
const wasIssued = (certificate: Certificate) =>
  isCurrent(certificate) || certificate.status?.notAfter !== undefined;

function untilIssued(certificate: Certificate, since: number, now: number): Wait {
  const ready = findCondition(certificate.status?.conditions, 'Ready');
  const why = ready?.status === 'False' ? `: ${ready.message}` : '';
  const message = `cert-manager has yet to issue Certificate ${certificate.metadata.name}${why}`;
  const details = { about: aboutOf(certificate), next: 'Check that cert-manager runs, and read its log.' };
  const overdue = causeFrom(since + ISSUED_WITHIN, now, stuck(NOT_READY, message, details));
  return { cause: waiting(NOT_READY, message, details), ...overdue };
}

/** cert-manager leaves a Secret behind, with its key, unless the Secret has an owner. */
function ownSecret(certificate: Certificate, seen: Seen): Action[] {
  const secret = wasIssued(certificate) ? seen.lookUp(secrets, certificate.spec.secretName) : undefined;
  const isIts =
    secret && annotationOf(secret, 'cert-manager.io/certificate-name') === certificate.metadata.name;
  if (!isIts || !isOwnerless(secret) || isTerminating(secret)) return [];
  const ownerReferences = [{ ...ownerReferenceTo(certificate), blockOwnerDeletion: undefined }];
  return [patch(secrets, secret, { metadata: { ownerReferences } })];
}

/** The kubelet rereads a Secret every minute or so, and at once if the pod changes. So the pod is annotated. */
function planHolders(observed: Validated, type: NodeType, leaf: Certificate): Wait & { actions: Action[] } {
  const pending = holdersOf(observed, type).filter(
    (pod) =>
      pod.status?.phase === 'Pending' &&
      !isTerminating(pod) &&
      annotationOf(pod, CERTIFIED_IP_ANNOTATION) !== pod.status.podIP,
  );
  if (pending.length === 0) return { actions: [] };
  if (!isCurrent(leaf)) {
    const { now } = observed.seen;
    const since = pending.reduce(
      (first, { status }) => Math.min(first, parseTimestamp(status?.startTime) ?? now),
      now,
    );
    return { actions: [], ...untilIssued(leaf, since, now) };
  }
  const listed = new Set(leaf.spec.ipAddresses);
  const actions = pending.flatMap((pod) => {
    const address = pod.status?.podIP ?? '';
    return listed.has(address) ? annotate(pods, pod, { [CERTIFIED_IP_ANNOTATION]: address }) : [];
  });
  return { actions };
}

export function planCertificates(observed: Validated): Extra {
  const { resource, cluster, children, seen } = observed;
  if (!usesTls(cluster.spec)) return {};
  if (!seen.serves(certificates) || !seen.serves(issuers)) {
    const message = 'spec.tlsOptions needs cert-manager, whose CRDs this cluster lacks';
    const next = 'Install cert-manager, or remove tlsOptions.';
    return { holdsPods: true, cause: stuck('CertManagerMissing', message, { next }) };
  }
  const { name } = cluster.metadata;
  const required = [...keepAuthority(observed), ...NODE_TYPES.map((type) => keepLeaf(observed, type))];
  const all = [authorityName(name), ...NODE_TYPES.map((type) => leafName(name, type))]
    .flatMap((each) => seen.get(certificates, each) ?? [])
    .filter((certificate) => isOwnedBy(certificate, resource.metadata));
  const [, head, worker] = all;
  // Secrets are not watched, so they are looked at only while a pod starts.
  const isStarting = children.owned.length === 0 || !children.owned.every(isReady);
  if (isStarting) required.push(...all.flatMap((certificate) => ownSecret(certificate, seen)));
  if (!head || !worker)
    return { required, holdsPods: true, cause: waiting(NOT_READY, 'the Certificates are being made') };
  const unissued = all.find((certificate) => !wasIssued(certificate));
  if (unissued) return { required, holdsPods: true, ...untilIssued(unissued, createdAt(unissued), seen.now) };
  const holders = [planHolders(observed, 'head', head), planHolders(observed, 'worker', worker)];
  return { required, optional: holders.flatMap(({ actions }) => actions), ...mergeWaits(holders) };
}
