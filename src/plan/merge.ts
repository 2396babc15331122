import type { Action } from './actions.ts';
import { subjectOf } from './refusals.ts';
import type { Refusal } from './seen.ts';

/** Actions of which each waits for the one before it. */
export type Chain = readonly Action[];

function keyOf(action: Action): string {
  const { kind, name } = subjectOf(action);
  return `${action.type} ${kind} ${name}`;
}

function zipped(chains: readonly Chain[]): Action[][] {
  const length = Math.max(0, ...chains.map((chain) => chain.length));
  return Array.from({ length }, (_, index) => chains.flatMap((chain) => chain[index] ?? []));
}

/**
 * The steps for chains that do not depend on each other. A refused action holds up every later step, so the
 * chains that have one go last.
 */
export function sideBySide(chains: readonly Chain[], refusals: readonly Refusal[]): Action[][] {
  const refused = new Set(refusals.map(({ action }) => keyOf(action)));
  const isHeldUp = (chain: Chain) => chain.some((action) => refused.has(keyOf(action)));
  return [...zipped(chains.filter((chain) => !isHeldUp(chain))), ...zipped(chains.filter(isHeldUp))];
}
