// The claim for the volume on which the head keeps its RocksDB.
import { controllerOf, isOwnedBy, isTerminating } from '../../../../api/objects.ts';
import { sameJson } from '../../../../lib/json.ts';
import { parseQuantity } from '../../../../lib/quantity.ts';
import { type Action, keep, patch } from '../../../../plan/actions.ts';
import { aboutOf, waiting } from '../../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../../plan/controller.ts';
import { CLUSTER_LABEL, creationEvents } from '../../names.ts';
import { type Claim, claims } from '../api/children.ts';
import { rayClusters, type RayClusterSpec } from '../api/index.ts';
import { claimName, usesRocksDb } from '../build/fault-tolerance.ts';
import type { Validated } from '../observe.ts';
import { isRayBefore } from '../spec.ts';
import { isNewSpec } from '../status.ts';
import type { Extra } from './dependents.ts';

type Storage = NonNullable<NonNullable<RayClusterSpec['gcsFaultToleranceOptions']>['storage']>;
type ClaimSpec = NonNullable<Claim['spec']>;

const FIRST_RAY_WITH_ROCKSDB = 57;

function differences({ size, storageClassName, accessModes }: Storage, { metadata, spec }: Claim): Event[] {
  const bytes = (amount: Storage['size']) => parseQuantity(amount)?.nanos;
  const differs = {
    size: size !== undefined && bytes(size) !== bytes(spec?.resources?.requests?.storage),
    storageClassName: storageClassName !== undefined && storageClassName !== spec?.storageClassName,
    accessModes: accessModes?.length && !sameJson(accessModes.toSorted(), spec?.accessModes?.toSorted()),
  };
  const fields = Object.entries(differs).flatMap(([field, isSo]) => (isSo ? field : []));
  const message = `PersistentVolumeClaim ${metadata.name} keeps its own ${fields.join(' and ')}; edit the claim, or delete it and its state`;
  return fields.length > 0 ? [warningEvent('StorageNotChanged', message)] : [];
}

/** A claim without the cluster's label was made by somebody else. It is used, and never owned. */
function keepClaim({ resource, cluster }: Validated, storage: Storage, live: Claim | undefined): Action {
  const retains = storage.deletionPolicy === 'Retain';
  if (live && retains && isOwnedBy(live, resource.metadata)) {
    const ownerReferences = live.metadata.ownerReferences?.filter(({ uid }) => uid !== resource.metadata.uid);
    return patch(claims, live, { metadata: { ownerReferences } }, { atVersion: true });
  }
  // That of an earlier cluster of this name is about to be collected.
  const isLeaving = live !== undefined && controllerOf(live)?.kind === rayClusters.kind;
  const metadata = {
    name: claimName(cluster),
    labels: { [CLUSTER_LABEL]: cluster.metadata.name },
    ownerReferences: retains && !isLeaving ? [] : undefined,
  };
  const spec: ClaimSpec = {
    accessModes: (storage.accessModes?.length
      ? storage.accessModes
      : ['ReadWriteOnce']) as ClaimSpec['accessModes'],
    storageClassName: storage.storageClassName,
    resources: { requests: { storage: storage.size ?? '1Gi' } },
  };
  return keep(claims, { metadata, spec }, { shared: !isLeaving, ...creationEvents('PVC') });
}

export function planStorage(observed: Validated): Extra {
  const { resource, cluster, children, seen } = observed;
  if (!usesRocksDb(cluster)) return {};
  const { storage = {} } = cluster.spec.gcsFaultToleranceOptions ?? {};
  const live = storage.claimName ? undefined : seen.lookUp(claims, claimName(cluster));
  const tooOld = `the rocksdb backend needs Ray 2.${FIRST_RAY_WITH_ROCKSDB} or later in the head's image, and rayVersion is ${cluster.spec.rayVersion}`;
  const warnings = [
    ...(isRayBefore(cluster.spec, FIRST_RAY_WITH_ROCKSDB) ? [warningEvent('RayTooOld', tooOld)] : []),
    ...(live ? differences(storage, live) : []),
  ];
  const isAwaited = live && isTerminating(live) && children.heads.length === 0;
  const leaving = `PersistentVolumeClaim ${claimName(cluster)} is being deleted, and the head waits for a new one`;
  return {
    forHead: storage.claimName ? [] : [keepClaim(observed, storage, live)],
    events: isNewSpec(resource) ? warnings : [],
    cause: isAwaited ? waiting('ClaimTerminating', leaving, { about: aboutOf(live) }) : undefined,
  };
}
