// One NetworkPolicy for the head and one for each worker group. They are made before any pod, so that none starts open.
import { canonical } from '../../../../api/hash.ts';
import { controllerOf, isOwnedBy, isOwnerless, type Labels, labelOf } from '../../../../api/objects.ts';
import { replacement, sameJson } from '../../../../lib/json.ts';
import { type Action, keep, patch, remove } from '../../../../plan/actions.ts';
import { listSome } from '../../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../../plan/controller.ts';
import { MODE_LABEL } from '../../job/names.ts';
import {
  APP_LABELS,
  CLUSTER_LABEL,
  creationEvents,
  deletionEvents,
  GROUP_LABEL,
  HEAD_GROUP,
  NODE_TYPE_LABEL,
  originLabels,
  updateEvents,
} from '../../names.ts';
import { networkPolicies, type NetworkPolicy } from '../api/children.ts';
import { type ParsedCluster, rayClusters, type RayClusterSpec } from '../api/index.ts';
import type { Validated } from '../observe.ts';
import { dashboardPort } from '../spec.ts';
import type { Extra } from './dependents.ts';

type Options = NonNullable<RayClusterSpec['networkPolicy']>;
type Rules = NonNullable<Options['head']>;
type PolicyDraft = { metadata: { name: string; labels: Labels }; spec: NetworkPolicy['spec'] };

const { kind: KIND } = networkPolicies;
const podsWith = (matchLabels: Labels) => [{ podSelector: { matchLabels } }];

function policyFor(
  { metadata }: ParsedCluster,
  { mode }: Options,
  group: string,
  rules: Rules = {},
): PolicyDraft {
  const ofCluster = { [CLUSTER_LABEL]: metadata.name };
  const isHead = group === HEAD_GROUP;
  const selected: Labels = isHead
    ? { [NODE_TYPE_LABEL]: 'head' }
    : { [NODE_TYPE_LABEL]: 'worker', [GROUP_LABEL]: group };
  const [closesIngress, closesEgress] = [mode !== 'DenyAllEgress', mode !== 'DenyAllIngress'];
  return {
    metadata: {
      name: `${metadata.name}-${isHead ? 'head' : `workers-${group}`}`,
      labels: { ...APP_LABELS, ...ofCluster, [GROUP_LABEL]: group },
    },
    spec: {
      podSelector: { matchLabels: { ...ofCluster, ...selected } },
      policyTypes: [
        ...(closesIngress ? ['Ingress' as const] : []),
        ...(closesEgress ? ['Egress' as const] : []),
      ],
      ingress: closesIngress ? [{ from: podsWith(ofCluster) }, ...(rules.ingressRules ?? [])] : undefined,
      egress: closesEgress ? [{ to: podsWith(ofCluster) }, ...(rules.egressRules ?? [])] : undefined,
    },
  };
}

/** Lets a RayJob's submitter reach the dashboard. */
function submitterRules(cluster: ParsedCluster): NonNullable<Rules['ingressRules']> {
  const owner = controllerOf(cluster);
  if (owner?.kind !== 'RayJob' || labelOf(cluster, MODE_LABEL) !== 'K8sJobMode') return [];
  const from = podsWith(originLabels({ kind: owner.kind, metadata: owner }));
  return [{ from, ports: [{ protocol: 'TCP', port: dashboardPort(cluster.spec) }] }];
}

function wantedPolicies(cluster: ParsedCluster): PolicyDraft[] {
  const { networkPolicy: options, workerGroupSpecs = [] } = cluster.spec;
  if (!options) return [];
  const ingressRules = [...submitterRules(cluster), ...(options.head?.ingressRules ?? [])];
  const byGroup = new Map(options.workerGroups?.map((rules) => [rules.groupName, rules]));
  return [
    policyFor(cluster, options, HEAD_GROUP, { ...options.head, ingressRules }),
    ...workerGroupSpecs.map(({ groupName }) =>
      policyFor(cluster, options, groupName, byGroup.get(groupName) ?? options.worker),
    ),
  ];
}

/** After a move from KubeRay, the rule that let its operator in matches no pod. */
function kubeRayRuleWarnings({ spec }: ParsedCluster): Event[] {
  const values = (spec.networkPolicy?.head?.ingressRules ?? [])
    .flatMap(({ from = [] }) => from)
    .flatMap(({ podSelector }) => Object.values(podSelector?.matchLabels ?? {}));
  if (!values.includes('kuberay-operator') || values.includes('muster')) return [];
  const message =
    "networkPolicy.head.ingressRules admits KubeRay's operator and not Muster; admit the pods labelled app.kubernetes.io/name=muster too";
  return [warningEvent('OperatorNotAdmitted', message)];
}

export function planNetworkPolicies({ resource, cluster, children, seen, settings }: Validated): Extra {
  if (!settings.gates.RayClusterNetworkPolicy) return {};
  const required: Action[] = [];
  const foreign: string[] = [];
  const wanted = wantedPolicies(cluster);
  for (const draft of wanted) {
    const live = seen.lookUp(networkPolicies, draft.metadata.name);
    if (live && isOwnedBy(live, resource.metadata) && labelOf(live, CLUSTER_LABEL) !== undefined) {
      // A field too many in a rule changes its meaning as much as one too few, so the whole spec is compared.
      const fix = { spec: replacement(live.spec, draft.spec) };
      if (!sameJson(canonical(live.spec), canonical(draft.spec)))
        required.push(patch(networkPolicies, live, fix, updateEvents(KIND)));
      continue;
    }
    // Another cluster's policy would leave these pods open, so that one is waited for.
    const shared = live !== undefined && controllerOf(live)?.kind !== rayClusters.kind;
    required.push(keep(networkPolicies, draft, { shared, ...creationEvents(KIND) }));
    const isOrphan = live && isOwnerless(live) && labelOf(live, CLUSTER_LABEL) === cluster.metadata.name;
    if (shared && !isOrphan) foreign.push(draft.metadata.name);
  }

  const names = new Set(wanted.map(({ metadata }) => metadata.name));
  const stillIsolates = (policy: NetworkPolicy) =>
    wanted.length > 0 &&
    children.owned.some((pod) => labelOf(pod, GROUP_LABEL) === labelOf(policy, GROUP_LABEL));
  const unwanted = seen
    .list(networkPolicies, { owner: resource.metadata.uid })
    .filter((policy) => !names.has(policy.metadata.name) && !stillIsolates(policy));
  const collision = `NetworkPolicy ${listSome(foreign)} is not this cluster's, and stands in place of what spec.networkPolicy asks for; delete it to have that made`;
  return {
    required,
    optional: unwanted.map((policy) => remove(networkPolicies, policy, deletionEvents(KIND))),
    events: [
      ...(foreign.length > 0 ? [warningEvent('NetworkPolicyNameCollision', collision)] : []),
      ...kubeRayRuleWarnings(cluster),
    ],
  };
}
