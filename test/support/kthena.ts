// Objects shaped like those that Kthena leaves behind, for tests that run without it.
import { ownerReferenceTo } from '../../src/api/objects.ts';
import { label } from './model-serving.ts';

const range = (count) => [...Array(count).keys()];

function metadataFor(serving, name, labels) {
  const all = Object.entries({ name: serving.metadata.name, ...labels });
  return {
    name,
    namespace: serving.metadata.namespace,
    labels: Object.fromEntries(all.map(([key, value]) => [label(key), value])),
    ownerReferences: [ownerReferenceTo(serving)],
  };
}

export function kthenaRevision(serving, revision, roles) {
  const metadata = metadataFor(serving, `${serving.metadata.name}-${revision}`, { revision });
  return { apiVersion: 'apps/v1', kind: 'ControllerRevision', metadata, revision: 1, data: { data: roles } };
}

/** The pods and Services of one group. A role's hash is its name and its image. */
export function kthenaGroup(serving, ordinal, revision, roles) {
  const group = `${serving.metadata.name}-${ordinal}`;
  return roles.flatMap(({ name, replicas = 1, workerReplicas, entryTemplate, workerTemplate }) =>
    range(replicas).flatMap((instance) => {
      const labels = { 'group-name': group, role: name, 'role-id': `${name}-${instance}` };
      const hashes = { revision, 'role-template-hash': `${name}-${entryTemplate.spec.containers[0].image}` };
      const nameOf = (index) => `${group}-${name}-${instance}-${index}`;
      const pod = (index) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: metadataFor(serving, nameOf(index), {
          ...labels,
          ...hashes,
          ...(index === 0 && { entry: 'true' }),
        }),
        spec: {
          ...(index === 0 ? entryTemplate : workerTemplate).spec,
          schedulerName: serving.spec.schedulerName,
        },
      });
      const service = {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: metadataFor(serving, nameOf(0), labels),
        spec: { clusterIP: 'None' },
      };
      return [...range(1 + workerReplicas).map(pod), ...(workerTemplate ? [service] : [])];
    }),
  );
}

/** Of a ModelServing whose groups are all ready and at `revision`. */
export function kthenaStatus({ metadata, spec: { replicas } }, revision) {
  return {
    observedGeneration: metadata.generation,
    replicas,
    availableReplicas: replicas,
    currentReplicas: replicas,
    updatedReplicas: replicas,
    currentRevision: revision,
    updateRevision: revision,
  };
}
