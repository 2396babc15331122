// Keeps a component's ledger in step with the pool's spec.
import { configHash } from '../config-hash.ts';
import { type Ledger, ledgerOf } from '../ledger.ts';
import type { Component, Estate } from './component.ts';

/** An object's annotations may take 256 KiB in all. There are three ledgers, and kubectl keeps a copy of the spec. */
export const MAX_CONFIG_BYTES = 20_000;
const MAX_LEDGER_BYTES = 3 * MAX_CONFIG_BYTES;

/**
 * TensorFusion 1.x labels pods with the hash that Muster computes, so it shows which are behind. The labels of
 * later versions, and of any worker, say nothing to us: those pods are taken to be current.
 */
function canReadLabels(component: Component, estate: Estate, hash: string): boolean {
  const status = estate.pool.status?.componentStatus;
  if (!component.podHashes || status?.[component.name] !== hash) return false;
  return !status[`${component.name}ConfigSynced`] || component.podHashes(estate).includes(hash);
}

function retargeted(ledger: Ledger, hash: string, config: Record<string, unknown>): Ledger {
  const abandoned = ledger.finished ? undefined : ledger.firstBatch;
  const others = ledger.configs
    .filter((each) => each.hash !== hash)
    .map((each) => (each.hash === ledger.target ? { ...each, abandoned } : each));
  const firstBatch = ledger.configs.find((each) => each.hash === hash)?.abandoned ?? ledger.lastBatch + 1;
  return {
    ...ledger,
    configs: [...others, { hash, config }],
    target: hash,
    firstBatch,
    open: undefined,
    finished: undefined,
  };
}

/** The ledger with the spec's config as its target, unless that is missing or `invalid`. */
export function recorded(component: Component, estate: Estate, invalid: boolean): Ledger | undefined {
  const ledger = ledgerOf(estate.pool, component.name);
  const config = estate.pool.spec?.componentConfig?.[component.name];
  if (!config || invalid) return ledger;
  const hash = configHash(component.name, config);
  if (ledger) return ledger.target === hash ? ledger : retargeted(ledger, hash, config);
  const inherited = canReadLabels(component, estate, hash) ? undefined : hash;
  return { configs: [{ hash, config }], target: hash, entry: hash, inherited, firstBatch: 0, lastBatch: 0 };
}

/** Drops the configs that nothing uses, then the oldest until it fits. Their pods run on, but would be rebuilt as new. */
export function pruned(ledger: Ledger, inUse: ReadonlySet<string>): Ledger {
  const isVital = (hash: string) => hash === ledger.target || hash === ledger.entry;
  const configs = ledger.configs.filter(({ hash }) => isVital(hash) || inUse.has(hash));
  while (configs.length > 2 && Buffer.byteLength(JSON.stringify(configs)) > MAX_LEDGER_BYTES) {
    configs.splice(
      configs.findIndex(({ hash }) => !isVital(hash)),
      1,
    );
  }
  return { ...ledger, configs };
}
