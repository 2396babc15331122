// What a restore, or a delete with --cascade=orphan, left of an earlier job of this name.
import {
  configMaps,
  jobs,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import { isOwnerless, labelOf, type Pod } from '../../api/objects.ts';
import { adopt, type Patch } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import { restoreNameOf } from '../../plan/stored-state.ts';
import { ownerOf } from './blueprint.ts';
import { configName, LABELS, launcherName, OPERATOR_NAMES, secretName, workerIndex } from './names.ts';
import type { MpiJob } from './resource.ts';
import { versionOf } from './version.ts';

export function orphans(resource: MpiJob, seen: Seen): Patch[] {
  const { metadata } = resource;
  const version = versionOf(resource, seen.list(pods, { owner: metadata.uid }));
  const owner = ownerOf(resource, version);
  const launcher = launcherName(metadata);
  const named = (kind: Kind, name: string, child = seen.get(kind, name)) =>
    adopt(kind, child && labelOf(child, 'app') === metadata.name ? [child] : [], owner);

  // A restored Job has a new selector, so it starts a second launcher beside its restored pod. Adopted, that one is deleted.
  const selector = Object.entries(seen.get(jobs, launcher)?.spec?.selector?.matchLabels ?? {});
  const isSelected = (pod: Pod) =>
    selector.length > 0 && selector.every(([key, value]) => labelOf(pod, key) === value);
  const isMember = (pod: Pod) =>
    labelOf(pod, LABELS.operator) === OPERATOR_NAMES[version] &&
    (pod.metadata.name === launcher ||
      workerIndex(metadata, pod.metadata.name) !== undefined ||
      (labelOf(pod, LABELS.role) === 'launcher' && restoreNameOf(pod) !== undefined && !isSelected(pod)));
  const members = seen
    .list(pods, { label: LABELS.job, value: metadata.name })
    .filter(isOwnerless)
    .filter(isMember);

  const found = [
    ...adopt(pods, members, owner),
    ...named(configMaps, configName(metadata)),
    ...(version === 'v1'
      ? [serviceAccounts, roles, roleBindings].flatMap((kind) => named(kind, launcher))
      : [...named(jobs, launcher), ...named(services, metadata.name)]),
  ];
  if (version === 'v1' || found.length === 0) return found;
  // Secrets are not watched, so this one is read only where there are other orphans.
  return [...named(secrets, secretName(metadata), seen.lookUp(secrets, secretName(metadata))), ...found];
}
