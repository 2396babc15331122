// The pods and the Service of an instance.
import type { Service } from '../../api/core-kinds.ts';
import type { Draft, Pod, PodTemplate } from '../../api/objects.ts';
import { overrideEnv } from '../../common/pods/edit.ts';
import type { Fleet, Group, Instance } from './groups.ts';
import { instanceLabels, LABELS, podName } from './labels.ts';
import { runPlugins } from './plugins.ts';
import type { RoleVersion } from './revisions.ts';

export interface Member {
  group: Group;
  instance: Instance;
  version: RoleVersion;
  /** 0 for the entry pod. */
  index: number;
}

export function podDraft(
  { serving, spec, revisions }: Fleet,
  { group, instance, version, index }: Member,
  joinGang: (template: PodTemplate) => PodTemplate,
): Draft<Pod> {
  const template = structuredClone(index === 0 ? version.entryTemplate : version.workerTemplate);
  const { [LABELS.entry]: _forged, ...ownLabels } = template?.metadata?.labels ?? {};
  const pod = joinGang({
    metadata: {
      name: podName(serving, group, instance, index),
      annotations: template?.metadata?.annotations,
      labels: {
        ...ownLabels,
        ...instanceLabels(serving, group, instance),
        [LABELS.revision]: instance.revision,
        [LABELS.roleHash]: revisions.hashOf(version),
        ...(index === 0 && { [LABELS.entry]: 'true' }),
      },
    },
    spec: { containers: [], ...template?.spec, schedulerName: spec.schedulerName || undefined },
  });
  for (const container of [...pod.spec.containers, ...(pod.spec.initContainers ?? [])]) {
    overrideEnv(
      container,
      { name: 'GROUP_SIZE', value: String(1 + version.workerReplicas) },
      {
        name: 'ENTRY_ADDRESS',
        value: `${podName(serving, group, instance, 0)}.${serving.metadata.namespace}`,
      },
      { name: 'WORKER_INDEX', value: String(index) },
    );
  }
  runPlugins(spec, pod, { serving, group: group.ordinal, role: instance.role, index });
  return { metadata: {}, ...pod };
}

/** Workers must find their entry pod before it is ready, since it waits for them. */
export function serviceDraft({ serving }: Fleet, group: Group, instance: Instance): Draft<Service> {
  const labels = instanceLabels(serving, group, instance);
  const { [LABELS.name]: _name, ...selector } = labels;
  return {
    metadata: { name: podName(serving, group, instance, 0), labels },
    spec: {
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: { ...selector, [LABELS.entry]: 'true' },
    },
  };
}
