// What kubectl and Velero do to objects, in a Simulation.

/** As `kubectl replace` with a manifest that has only the user's own `annotations`. */
export function replaceIn(sim, object, { spec = object.spec, annotations = {} } = {}) {
  const { finalizers: _lost, ...metadata } = sim.store.find(object).metadata;
  sim.store.replace({ ...sim.store.find(object), metadata: { ...metadata, annotations }, spec });
}

/** Without what belongs to one cluster, and so is left out of a backup or a copy. */
export function portable({ status: _status, metadata, ...rest }, labels = {}) {
  const { name, namespace, annotations } = metadata;
  return { ...rest, metadata: { name, namespace, annotations, labels: { ...metadata.labels, ...labels } } };
}

/** Restores `objects` into `sim`. Their pods and Nodes have their status back at once. */
export function restoreInto(sim, objects) {
  for (const object of objects) {
    const status = ['Pod', 'Node'].includes(object.kind) ? object.status : undefined;
    const { metadata, ...rest } = portable(object, { 'velero.io/restore-name': 'monday' });
    sim.store.create({ ...rest, metadata: { ...metadata, uid: `restored-${object.metadata.uid}` }, status });
  }
  return sim;
}
