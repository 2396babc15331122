// The names of submitted jobs, and how a workload is written in a command that is suggested.
import { randomBytes } from 'node:crypto';
import { suffixFrom } from '../api/names.ts';

/** On a job whose name was generated: what its name, and those of its reruns, start with. */
export const NAME_STEM = 'muster.dev/name-stem';
/** With the suffix, it leaves room for an MPI worker's host name, and is within a RayJob's 47. */
const MAX_STEM_LENGTH = 36;

export const randomSuffix = (): string => suffixFrom(randomBytes(5));

/** Any text as the start of a name that a Service may have too. */
export function stemFrom(text: string): string {
  const plain = text.normalize('NFKD').replaceAll(/\p{M}/gu, '').toLowerCase();
  const stem = plain.replaceAll(/[^a-z\d]+/g, '-').replace(/^[^a-z]+/, '');
  return stem.slice(0, MAX_STEM_LENGTH).replace(/-$/, '') || 'job';
}

export function referenceTo({ kind, metadata }: { kind: string; metadata: { name?: string } }): string {
  return `${kind.toLowerCase()}/${metadata.name}`;
}
