// Compares what Muster made with what an upstream operator was recorded to make. Both sides lose what the API server
// fills in, so objects from a `Simulation` compare as well as real ones.
import { expect } from 'vitest';
import { formatQuantity, parseQuantity } from '../../src/lib/quantity.ts';

/** By field name, the values that say nothing. */
const DEFAULTS = {
  apiVersion: ['v1'],
  completionMode: ['NonIndexed'],
  completions: [1],
  defaultMode: [420],
  dnsPolicy: ['ClusterFirst'],
  enableServiceLinks: [true],
  expirationSeconds: [3600],
  externalTrafficPolicy: ['Cluster'],
  failureThreshold: [3],
  internalTrafficPolicy: ['Cluster'],
  manualSelector: [false],
  parallelism: [1],
  periodSeconds: [10],
  podReplacementPolicy: ['TerminatingOrFailed'],
  preemptionPolicy: ['PreemptLowerPriority'],
  priority: [0],
  protocol: ['TCP'],
  queue: ['default'],
  readOnly: [false],
  restartPolicy: ['Always'],
  schedulerName: ['default-scheduler'],
  scheme: ['HTTP'],
  serviceAccountName: ['default'],
  sessionAffinity: ['None'],
  successThreshold: [1],
  suspend: [false],
  terminationGracePeriodSeconds: [30],
  terminationMessagePath: ['/dev/termination-log'],
  terminationMessagePolicy: ['File'],
  timeoutSeconds: [1],
  type: ['ClusterIP', 'Opaque'],
};
const ALLOCATED = new Set([
  'clusterIPs',
  'ipFamilies',
  'ipFamilyPolicy',
  'nodeName',
  'nodePort',
  'serviceAccount',
]);
const QUANTITY_MAPS = new Set(['requests', 'limits', 'minResources']);

const isEmpty = (value) =>
  value == null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0);

/** The API server's token volume and its tolerations for a lost node. */
const isInjected = (item) =>
  item?.name?.startsWith?.('kube-api-access-') ||
  (item?.key?.startsWith?.('node.kubernetes.io/') && item.tolerationSeconds === 300);

function filledIn(object) {
  if (object.image) {
    const isPinned = /[:@][^/]+$/.test(object.image) && !object.image.endsWith(':latest');
    const { limits, requests } = object.resources ?? {};
    return {
      ...object,
      imagePullPolicy: object.imagePullPolicy ?? (isPinned ? 'IfNotPresent' : 'Always'),
      resources: { ...object.resources, requests: { ...limits, ...requests } },
    };
  }
  return object.port !== undefined && object.targetPort === object.port
    ? { ...object, targetPort: undefined }
    : object;
}

function plain(value, parent = '') {
  if (Array.isArray(value)) return value.filter((item) => !isInjected(item)).map((item) => plain(item));
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(filledIn(value)).flatMap(([key, raw]) => {
    if (key.startsWith('muster.dev/') || ALLOCATED.has(key) || DEFAULTS[key]?.includes?.(raw)) return [];
    if (key === 'clusterIP' && raw !== 'None') return [];
    const amount = (QUANTITY_MAPS.has(parent) || key === 'sizeLimit') && parseQuantity(raw);
    const field = amount ? formatQuantity({ ...amount, binary: false }) : plain(raw, key);
    return isEmpty(field) ? [] : [[key, field]];
  });
  return Object.fromEntries(fields);
}

function asRecorded({ apiVersion, status, metadata, ...body }) {
  const { name, generateName, labels, annotations, finalizers, ownerReferences } = metadata;
  return {
    ...body,
    ...(body.kind === 'Secret' && { data: Object.keys(body.data).toSorted() }),
    metadata: {
      ...(generateName ? { generateName } : { name }),
      labels,
      annotations,
      finalizers,
      owner: ownerReferences?.[0]?.kind,
    },
    count: 1,
  };
}

const keyOf = ({ kind, metadata }) => `${kind} ${metadata.generateName ?? metadata.name}`;

/** Pods of one `generateName` become the first of them, by Ray's replica labels, with a count. */
function merged(children) {
  const place = ({ metadata: { labels } }) =>
    Number(labels?.['ray.io/worker-group-replica-index'] ?? 0) +
    Number(labels?.['ray.io/replica-host-index'] ?? 0);
  const byKey = {};
  for (const child of children.toSorted((a, b) => place(a) - place(b))) {
    const first = byKey[keyOf(child)];
    if (first) first.count += child.count;
    else byKey[keyOf(child)] = child;
  }
  return byKey;
}

/** Upstream's scripts are recorded as `<script>`, which any text matches. */
function withScriptsHidden(ours, theirs) {
  if (theirs === '<script>' && typeof ours === 'string') return theirs;
  if (typeof ours !== 'object' || ours === null) return ours;
  if (Array.isArray(ours)) return ours.map((item, index) => withScriptsHidden(item, theirs?.[index]));
  return Object.fromEntries(
    Object.entries(ours).map(([key, value]) => [key, withScriptsHidden(value, theirs?.[key])]),
  );
}

/**
 * `replace` maps text that differs from run to run to what the recording has for it: the namespace to `default`,
 * a UID to `<uid>`, a generated name to `name-xxxxx`. `deliberate` is given a copy of each child of both sides, and
 * changes it to hide a deliberate difference, or returns false to leave it out.
 */
export function expectRecorded(
  objects,
  recorded,
  { replace = {}, deliberate = (_child): unknown => undefined } = {},
) {
  const text = Object.entries<string>(replace).reduce(
    (all, [from, to]) => all.replaceAll(from, to),
    JSON.stringify(objects.map(asRecorded)),
  );
  const comparable = (children) => plain(merged(children.filter((child) => deliberate(child) !== false)));
  const theirs = comparable(structuredClone(recorded));
  expect(withScriptsHidden(comparable(JSON.parse(text)), theirs)).toEqual(theirs);
}

/** What Muster does differently in the pods of any Ray cluster. For `deliberate`. */
export function hideRayPodDifferences({ kind, metadata, spec, rules }) {
  // KubeRay lets an autoscaler edit every cluster of its namespace.
  for (const rule of rules ?? []) delete rule.resourceNames;
  if (kind === 'ConfigMap') return !metadata.name.endsWith('-ray-defaults');
  // KubeRay 1.7 does not turn off the auth that Ray 2.61 has by default.
  const pod = spec?.template?.spec ?? spec;
  for (const container of [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])]) {
    container.env = container.env?.filter(
      ({ name, value }) => `${name}=${value}` !== 'RAY_AUTH_MODE=disabled',
    );
    container.envFrom = container.envFrom?.filter(
      (from) => !from.configMapRef?.name.endsWith('-ray-defaults'),
    );
    if (container.name === 'wait-gcs-ready') delete container.envFrom;
  }
  if (kind !== 'Pod') return true;
  for (const stamp of ['ray.io/kuberay-version', 'ray.io/upgrade-strategy-recreate-hash']) {
    if (metadata.annotations?.[stamp]) metadata.annotations[stamp] = '<stamp>';
  }
  const replica = metadata.labels['ray.io/worker-group-replica-name'];
  if (replica) metadata.labels['ray.io/worker-group-replica-name'] = replica.replace(/\w{5}$/, 'xxxxx');
  const [ray] = spec.containers;
  for (const variable of ray.env ?? []) {
    variable.value = variable.value?.replace(/^kuberay_version=[^;]+/, 'kuberay_version=');
  }
  // Muster asks every second from the start whether Ray is ready.
  for (const field of ['initialDelaySeconds', 'periodSeconds', 'failureThreshold'])
    delete ray.readinessProbe?.[field];
  // A probe of several requests gets as long as they may take.
  for (const probe of [ray.livenessProbe, ray.readinessProbe]) {
    if (/wget --tries 1 .* && wget/.test(probe?.exec?.command.at(-1))) delete probe.timeoutSeconds;
  }
  return true;
}
