import { MAX_LABEL_LENGTH } from '../../api/names.ts';

const MAX_CLIPPED_LENGTH = 50;

/** KubeRay's way to shorten a name: it keeps the end, and makes it start with a letter. */
export function clip(name: string): string {
  return name.slice(-MAX_CLIPPED_LENGTH).replace(/^[^a-zA-Z]/, 'r');
}

export function clipLabel(value: string): string {
  return value.slice(-MAX_LABEL_LENGTH).replace(/^[^a-zA-Z0-9]/, 'r');
}

export function podNamePrefix(stem: string, nodeType: 'head' | 'worker'): string {
  return `${stem.slice(0, MAX_CLIPPED_LENGTH)}-${nodeType}-`.toLowerCase();
}

export function serviceHost(service: string, namespace: string | undefined, clusterDomain: string): string {
  return `${service}.${namespace}.svc.${clusterDomain}`;
}
