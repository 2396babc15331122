import type { KubeObject } from '../../api/objects.ts';

/** The labels that every `kuberay_*` series has. */
export const IDENTITY = ['name', 'namespace', 'uid'];

export const identityOf = ({ metadata: { name, namespace = '', uid } }: KubeObject) => ({
  name,
  namespace,
  uid,
});
