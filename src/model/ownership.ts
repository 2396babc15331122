import type { KubeObject, Metadata, OwnerReference } from './objects.ts';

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
