import type * as core from 'kubernetes-models/v1';
import { parseTimestamp } from '../lib/time.ts';

export type Labels = Record<string, string>;
export type Metadata = NonNullable<core.IPod['metadata']>;
export type OwnerReference = NonNullable<Metadata['ownerReferences']>[number];

export interface StoredMetadata extends Metadata {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
}

/** An object as the API server holds it. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: StoredMetadata;
}

export type Stored<T> = Omit<T, keyof KubeObject> & KubeObject;

/** An object that is yet to be created. */
export type Draft<T = KubeObject> = Omit<T, keyof KubeObject | 'status'> & { metadata: Metadata };

export interface Resource<Spec, Status> extends KubeObject {
  spec: Spec;
  status?: Status;
}

/** Not a conditional type, since `Controller<RayJob>` would then not be assignable to `Controller`. */
export type StatusOf<R> = (R & { status?: unknown })['status'];

export type Container = core.IContainer;
export type ContainerStatus = core.IContainerStatus;
export type EnvVar = core.IEnvVar;
export type PodSpec = core.IPodSpec;

export interface PodTemplate {
  metadata?: Metadata;
  spec: PodSpec;
}

export type Pod = Resource<PodSpec, core.IPodStatus>;

/** Where `kubectl apply` keeps a copy of the manifest. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

/** Whether an object that a delete or a patch returned no longer exists. */
export function isGone(object: KubeObject): boolean {
  const { finalizers, deletionGracePeriodSeconds } = object.metadata;
  return isTerminating(object) && !finalizers?.length && !deletionGracePeriodSeconds;
}

export function labelOf(object: { metadata?: Metadata }, key: string): string | undefined {
  return object.metadata?.labels?.[key];
}

export function annotationOf(object: { metadata?: Metadata }, key: string): string | undefined {
  return object.metadata?.annotations?.[key];
}

/** Code-unit order, which unlike `localeCompare` is the same on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function oldestFirst(a: KubeObject, b: KubeObject): number {
  return (
    compareText(a.metadata.creationTimestamp, b.metadata.creationTimestamp) ||
    compareText(a.metadata.name, b.metadata.name)
  );
}

export function ownerReferenceTo(owner: KubeObject): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  return {
    apiVersion,
    kind,
    name: metadata.name,
    uid: metadata.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
}

export function controllerOf(object: { metadata: Metadata }): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((reference) => reference.controller);
}

export function isOwnedBy(object: { metadata: Metadata }, owner: { uid: string }): boolean {
  return object.metadata.ownerReferences?.some((reference) => reference.uid === owner.uid) ?? false;
}

export function isOwnerless(object: { metadata: Metadata }): boolean {
  return !object.metadata.ownerReferences?.length;
}

/** Something wrong with one field, such as `spec.workerGroupSpecs[0].minReplicas`. The message includes the fix. */
export interface Problem {
  field: string;
  message: string;
  /** Set where code must tell one sort of problem from the others. */
  type?: 'Required';
}

export function hasLabels(object: { metadata?: Metadata }, labels: Labels): boolean {
  return Object.entries(labels).every(([key, value]) => labelOf(object, key) === value);
}

export function ifOwnedBy<T extends KubeObject>(
  object: T | undefined,
  owner: { uid: string },
): T | undefined {
  return object && isOwnedBy(object, owner) ? object : undefined;
}

export const createdAt = ({ metadata }: KubeObject): number =>
  parseTimestamp(metadata.creationTimestamp) ?? 0;

export function sortedByKey<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => compareText(a, b));
}

/** Empty for a template that has none, which the CRD allows and validation reports. */
export function containersOf(template: Partial<PodTemplate> | undefined): readonly Container[] {
  return template?.spec?.containers ?? [];
}

export function namedPort(container: Container | undefined, name: string): number | undefined {
  return container?.ports?.find((port) => port.name === name)?.containerPort;
}

export const allContainers = (spec: PodSpec): Container[] => [
  ...spec.containers,
  ...(spec.initContainers ?? []),
];

/** The pod specs at any depth of a value. */
export function podSpecsIn(value: unknown): PodSpec[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray((value as Partial<PodSpec>).containers)) return [value as PodSpec];
  return Object.values(value).flatMap(podSpecsIn);
}
