import { type KubeObject, LAST_APPLIED } from './objects.ts';

export interface Kind<T extends KubeObject = KubeObject> {
  /** Empty for the core group. */
  group: string;
  version: string;
  /** Watched instead, in this order, on a cluster that does not serve `version`. */
  fallbackVersions?: readonly string[];
  kind: string;
  plural: string;
  clusterScoped?: boolean;
  /** Narrows every watch of it. */
  fieldSelector?: string;
  /** Drops what no planner reads before an object is cached. */
  trim?(object: T): T;
  /** Drops from the server's JSON, of one object or many, what is not even worth parsing. */
  abridge?: (json: string) => string;
}

export function apiVersionOf({ group, version }: Pick<Kind, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

/** The name that RBAC and CRDs know a kind by, such as `rayclusters.ray.io`. It is the same for all versions. */
export function resourceNameOf({ group, plural }: Kind): string {
  return group ? `${plural}.${group}` : plural;
}

export const isSameResource = (a: Kind, b: Kind): boolean => a.plural === b.plural && a.group === b.group;

export function isOfKind<T extends KubeObject>(
  kind: Kind<T>,
  object: Pick<KubeObject, 'apiVersion' | 'kind'>,
): object is T {
  const group = object.apiVersion.includes('/') ? object.apiVersion.split('/')[0] : '';
  return object.kind === kind.kind && group === kind.group;
}

/** An object as planners see it: without managed fields, kubectl's copy of the manifest, or what its kind trims. */
export function asCached<T extends KubeObject>(kind: Kind<T>, object: T): T {
  let { metadata } = object;
  if (metadata.managedFields) metadata = { ...metadata, managedFields: undefined };
  if (metadata.annotations?.[LAST_APPLIED] !== undefined) {
    const { [LAST_APPLIED]: _manifest, ...annotations } = metadata.annotations;
    metadata = { ...metadata, annotations };
  }
  const lean = metadata === object.metadata ? object : { ...object, metadata };
  return kind.trim?.(lean) ?? lean;
}

/** A kind whose plural is its name with an `s`, unless `more` says otherwise. */
export function kindOf<T extends KubeObject>(
  apiVersion: string,
  kind: string,
  more?: Partial<Kind<T>>,
): Kind<T> {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural: `${kind.toLowerCase()}s`, ...more };
}
