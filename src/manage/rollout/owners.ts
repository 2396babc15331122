// Who else writes a workload's spec, and so will overwrite an edit that is made here.
import { annotationOf, controllerOf, type KubeObject, labelOf } from '../../api/objects.ts';

interface Tool {
  name: string;
  /** Labels or annotations, whose value names the tool's own object. */
  marks: readonly string[];
  fieldManagers: readonly string[];
}

/** Argo CD's default label, `app.kubernetes.io/instance`, is on too much else to count. */
const GITOPS_TOOLS: readonly Tool[] = [
  {
    name: 'Argo CD',
    marks: ['argocd.argoproj.io/tracking-id', 'argocd.argoproj.io/instance'],
    fieldManagers: ['argocd-controller', 'argocd-application-controller'],
  },
  {
    name: 'Flux',
    marks: ['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name'],
    fieldManagers: ['kustomize-controller', 'helm-controller'],
  },
  { name: 'Config Sync', marks: ['configsync.gke.io/manager'], fieldManagers: ['configsync.gke.io'] },
  { name: 'Fleet', marks: [], fieldManagers: ['fleetagent'] },
];

export function ownerWarnings(workload: KubeObject): string[] {
  const managers = new Set(workload.metadata.managedFields?.map(({ manager }) => manager));
  const warnings = GITOPS_TOOLS.flatMap(({ name, marks, fieldManagers }) => {
    const mark = marks.map((key) => annotationOf(workload, key) ?? labelOf(workload, key)).find(Boolean);
    if (!mark && !fieldManagers.some((manager) => managers.has(manager))) return [];
    const which = mark ? ` (${mark.split(':')[0]})` : '';
    return `${name}${which} manages this ${workload.kind}, and its next sync may bring the release back. Revert the change in Git too.`;
  });
  if (warnings.length > 0) return warnings;
  const [release, owner] = [annotationOf(workload, 'meta.helm.sh/release-name'), controllerOf(workload)];
  if (owner)
    return [`${owner.kind}/${owner.name} controls this ${workload.kind}, and may bring the release back.`];
  return release
    ? [
        `It belongs to the Helm release ${release}, whose next upgrade may overwrite this. Consider helm rollback.`,
      ]
    : [];
}
