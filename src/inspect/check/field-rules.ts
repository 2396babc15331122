// The API server's rules for the small parts of a pod spec, each of which can be judged alone.
import { isIP } from 'node:net';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '../../api/names.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { Path } from '../manifests/values.ts';
import { suggestion } from '../spelling.ts';
import { notOneOf } from './scalars.ts';
import { atValue, type PathProblem } from './schema.ts';

/** The field that is wrong, or '' for the mapping itself, and the message. */
type Rule = (mapping: JsonObject) => [field: string, message: string] | false;

export const SUBDOMAIN_RULE = 'must be lower-case letters, digits, "-" and "."';
export const NAME_RULE = 'must be at most 63 lower-case letters, digits and "-"';
export const LABEL_TEXT = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
const MAX_ID = 2 ** 31 - 1;
const POD_FIELDS = ['metadata.name', 'metadata.namespace', 'metadata.uid'];
const ENV_FIELDS = [
  ...POD_FIELDS,
  'spec.nodeName',
  'spec.serviceAccountName',
  'status.hostIP',
  'status.hostIPs',
  'status.podIP',
  'status.podIPs',
];

const text =
  (field: string, problem: (value: string) => string | false): Rule =>
  ({ [field]: value }) => {
    const message = typeof value === 'string' && value !== '' && problem(value);
    return message ? [field, message] : false;
  };
const choice = (field: string, ...allowed: string[]) =>
  text(field, (value) => !allowed.includes(value) && notOneOf(value, allowed).message);
const objectName = (field: string) => text(field, (value) => !isDnsSubdomain(value) && SUBDOMAIN_RULE);
const dnsLabel = (field: string) => text(field, (value) => !isDnsLabel(value) && NAME_RULE);
const labelKey = (field: string) =>
  text(field, (value) => !isLabelKey(value) && `must be ${LABEL_TEXT}, after any "domain/"`);
const relative = (field: string) =>
  text(field, (value) => /^\/|(^|\/)\.\.(\/|$)/.test(value) && 'must be a relative path without ".."');
const required =
  (field: string): Rule =>
  (mapping) =>
    !mapping[field] && [field, 'is required; add it'];
const range =
  (field: string, least: number, most = Infinity, fix = ''): Rule =>
  ({ [field]: value }) =>
    typeof value === 'number' &&
    (value < least || value > most) && [
      field,
      `must be ${most === Infinity ? `at least ${least}` : `from ${least} to ${most}`}${fix}`,
    ];
const mode = (field: string) => range(field, 0, 0o777, '; write an octal mode with a leading 0, as in 0755');
const notEmpty =
  (field: string): Rule =>
  ({ [field]: list }) =>
    !(Array.isArray(list) && list.length > 0) && [field, 'needs at least one item'];
const exactlyOne =
  (...fields: string[]): Rule =>
  (mapping) =>
    fields.filter((field) => mapping[field]).length !== 1 && [
      '',
      `needs exactly one of ${fields.join(', ')}`,
    ];
const notBoth =
  (one: string, other: string): Rule =>
  (mapping) =>
    Boolean(mapping[one] && mapping[other]) && [other, `cannot be given with ${one}; remove one`];
const podField = (allowed: string[]) =>
  text(
    'fieldPath',
    (value) =>
      !allowed.includes(value) &&
      value !== 'spec.host' &&
      !/^metadata\.(labels|annotations)\['.+'\]$/.test(value) &&
      `must be metadata.labels['KEY'], metadata.annotations['KEY'] or one of ${allowed.join(', ')}${suggestion(value, allowed)}`,
  );
const portName = (field: string) =>
  text(field, (value) => {
    if (/^\d+$/.test(value))
      return field === 'port' ? 'is a number; remove the quotes' : 'must have a letter';
    const isName = value.length <= 15 && isDnsLabel(value) && /[a-z]/.test(value) && !value.includes('--');
    return !isName && NAME_RULE.replace('63', '15');
  });
const valuesFitOperator: Rule = ({ operator, values }) => {
  const count = Array.isArray(values) ? values.length : 0;
  if (operator === 'In' || operator === 'NotIn')
    return count === 0 && ['values', `needs at least one item with ${operator}`];
  if (operator === 'Gt' || operator === 'Lt')
    return count !== 1 && ['values', `needs exactly one item with ${operator}`];
  const takesNone = operator === 'Exists' || operator === 'DoesNotExist';
  return takesNone && count > 0 && ['values', `cannot be given with ${operator}; use In, or remove it`];
};
const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

/** By the end of the dotted path from the pod's spec, without indexes. */
const RULES: [at: RegExp, ...rules: Rule[]][] = [
  [
    /^$/,
    choice('restartPolicy', 'Always', 'OnFailure', 'Never'),
    choice('dnsPolicy', 'ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'),
    ...['serviceAccountName', 'priorityClassName', 'runtimeClassName', 'nodeName'].map(objectName),
    ...['hostname', 'subdomain'].map(dnsLabel),
    range('activeDeadlineSeconds', 1),
    notBoth('hostPID', 'shareProcessNamespace'),
    ({ dnsPolicy, dnsConfig }) =>
      dnsPolicy === 'None' && !dnsConfig && ['dnsPolicy', 'needs a dnsConfig with nameservers'],
    ({ ephemeralContainers: list }) =>
      Array.isArray(list) &&
      list.length > 0 && ['ephemeralContainers', 'cannot be in a new pod; use containers'],
  ],
  [
    /^(initC|c)ontainers$/,
    required('image'),
    dnsLabel('name'),
    text('image', (value) => value !== value.trim() && 'must not start or end with a space or a line break'),
    choice('imagePullPolicy', 'Always', 'IfNotPresent', 'Never'),
    choice('terminationMessagePolicy', 'File', 'FallbackToLogsOnError'),
    choice('restartPolicy', 'Always', 'OnFailure', 'Never'),
  ],
  [
    /^initContainers$/,
    ...['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'].map(
      (field): Rule =>
        (container) =>
          container.restartPolicy !== 'Always' &&
          field in container && [field, 'is only for a sidecar; remove it, or set restartPolicy: Always'],
    ),
  ],
  [
    /\.ports$/,
    range('containerPort', 1, 65535),
    range('hostPort', 0, 65535),
    portName('name'),
    choice('protocol', 'TCP', 'UDP', 'SCTP'),
  ],
  [
    /\.env$/,
    required('name'),
    text('name', (value) => value.includes('=') && 'must not have "="; put the rest in value'),
    notBoth('value', 'valueFrom'),
  ],
  [
    /\.valueFrom$/,
    exactlyOne('secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef', 'fileKeyRef'),
  ],
  [/\.valueFrom\.fieldRef$/, podField(ENV_FIELDS)],
  [/\.items\.fieldRef$/, podField([...POD_FIELDS, 'metadata.labels', 'metadata.annotations'])],
  [
    /\.resourceFieldRef$/,
    text(
      'resource',
      (value) =>
        !/^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/.test(value) &&
        'must be the limits or requests of cpu, memory, ephemeral-storage or huge pages, as in limits.cpu',
    ),
  ],
  [/\.envFrom$/, exactlyOne('secretRef', 'configMapRef')],
  [/\.(envFrom\.\w+|(secret|configMap)KeyRef)$/, required('name'), objectName('name')],
  [
    /\.(secret|configMap)KeyRef$/,
    text('key', (value) => !/^[-.\w]+$/.test(value) && 'must be letters, digits, "-", "_" and "."'),
  ],
  [
    /\.volumeMounts$/,
    required('mountPath'),
    relative('subPath'),
    notBoth('subPath', 'subPathExpr'),
    choice('mountPropagation', 'None', 'HostToContainer', 'Bidirectional'),
  ],
  [
    /Probe$/,
    exactlyOne('exec', 'httpGet', 'tcpSocket', 'grpc'),
    ...['initialDelaySeconds', 'periodSeconds', 'timeoutSeconds', 'failureThreshold'].map((field) =>
      range(field, 0),
    ),
  ],
  [
    /(liveness|startup)Probe$/,
    ({ successThreshold: count }) =>
      typeof count === 'number' && count > 1 && ['successThreshold', 'must be 1, except in a readinessProbe'],
  ],
  [/\.lifecycle\.\w+$/, exactlyOne('exec', 'httpGet', 'tcpSocket', 'sleep')],
  [/\.exec$/, notEmpty('command')],
  [
    /\.(httpGet|tcpSocket|grpc)$/,
    range('port', 1, 65535),
    portName('port'),
    choice('scheme', 'HTTP', 'HTTPS'),
  ],
  [
    /securityContext$/,
    ...['runAsUser', 'runAsGroup', 'fsGroup'].map((field) => range(field, 0, MAX_ID)),
    choice('fsGroupChangePolicy', 'OnRootMismatch', 'Always'),
    ({ privileged, allowPrivilegeEscalation }) =>
      privileged === true &&
      allowPrivilegeEscalation === false && ['allowPrivilegeEscalation', 'cannot be false with privileged'],
  ],
  [/\.(seccomp|appArmor)Profile$/, choice('type', 'RuntimeDefault', 'Unconfined', 'Localhost')],
  [
    /^volumes$/,
    dnsLabel('name'),
    ({ name: _, ...volume }) => {
      const sources = Object.keys(volume).filter((key) => isObject(volume[key]));
      return sources.length > 1 && ['', `has both ${sources.join(' and ')}; give each a volume of its own`];
    },
  ],
  [/^volumes\.secret$/, required('secretName')],
  [/^volumes\.(configMap|projected\.sources\.(secret|configMap))$/, required('name')],
  [/^volumes\.\w+$/, mode('defaultMode')],
  [/^volumes\..*\.items$/, relative('path'), mode('mode')],
  [/^volumes\.persistentVolumeClaim$/, required('claimName')],
  [/^volumes\.nfs$/, text('path', (value) => !value.startsWith('/') && 'must start with "/"')],
  [
    /^volumes\.hostPath$/,
    required('path'),
    choice(
      'type',
      'Directory',
      'DirectoryOrCreate',
      'File',
      'FileOrCreate',
      'Socket',
      'CharDevice',
      'BlockDevice',
    ),
  ],
  [
    /^tolerations$/,
    labelKey('key'),
    choice('effect', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'),
    choice('operator', 'Equal', 'Exists', 'Lt', 'Gt'),
    text('value', (value) => !isLabelValue(value) && !/^-\d+$/.test(value) && `must be ${LABEL_TEXT}`),
    ({ operator, value }) =>
      operator === 'Exists' &&
      Boolean(value) && ['value', 'cannot be given with Exists; use Equal, or remove it'],
    ({ operator, key }) =>
      !key && (operator ?? 'Equal') === 'Equal' && ['key', 'is required, unless the operator is Exists'],
    ({ effect, tolerationSeconds }) =>
      tolerationSeconds !== undefined &&
      effect !== 'NoExecute' && ['tolerationSeconds', 'needs effect: NoExecute'],
  ],
  [/\.nodeAffinity\.required\w+$/, notEmpty('nodeSelectorTerms')],
  [/Affinity\.preferred\w+$/, range('weight', 1, 100)],
  [/\.matchExpressions$/, labelKey('key'), valuesFitOperator],
  [/\.nodeAffinity\..*\.matchExpressions$/, choice('operator', ...SET_OPERATORS, 'Gt', 'Lt')],
  [/Selector\.matchExpressions$/, choice('operator', ...SET_OPERATORS)],
  [
    /(\.pod(Anti)?Affinity\.required\w+|\.podAffinityTerm|^topologySpreadConstraints)$/,
    required('topologyKey'),
  ],
  [
    /^topologySpreadConstraints$/,
    range('maxSkew', 1),
    choice('whenUnsatisfiable', 'DoNotSchedule', 'ScheduleAnyway'),
  ],
  [/^hostAliases$/, text('ip', (value) => !isIP(value) && 'must be an IP address')],
  [/^resourceClaims$/, dnsLabel('name'), exactlyOne('resourceClaimName', 'resourceClaimTemplateName')],
];

/** `within` is the part of `path` below the pod's spec. */
export function* fieldProblems(mapping: JsonObject, path: Path, within: Path): Iterable<PathProblem> {
  const dotted = within.filter((key) => typeof key === 'string').join('.');
  for (const [at, ...rules] of RULES) {
    for (const rule of at.test(dotted) ? rules : []) {
      const [field, message] = rule(mapping) || [];
      if (message) yield field ? atValue([...path, field], message) : { path, message };
    }
  }
}
