// What the server of `muster ui` and its page say to each other. Both come from one build, so it is no public interface.
import type { ByCause, Span } from '../common/gpus/account.ts';
import type { AttemptRecord } from '../common/recovery/history.ts';
import type { NodeUsage } from '../inspect/gpus/nodes.ts';
import type { Capacity, Group } from '../inspect/gpus/top.ts';
import type { Usage, WorkloadUsage } from '../inspect/gpus/usage.ts';
import type { RevisionRow } from '../manage/rollout/history.ts';
import type { Branch, Row } from '../inspect/status/overview.ts';
import type { Verb } from '../manage/edits.ts';

export type Health = 'stuck' | 'failed' | 'waiting' | 'running' | 'suspended' | 'finished';

export interface Item extends Row {
  /** Its address in the page, and below `/api`. */
  path: string;
  health: Health;
}

export interface ClusterState {
  server: string;
  /** The kubeconfig's. */
  context?: string;
  /** Undefined for all. */
  namespace?: string;
  access: 'loading' | 'allowed' | 'forbidden' | 'notInstalled';
  /** What the user may not list, in words. */
  gaps: string[];
  /** Why what is shown may be out of date. */
  failure?: string;
  isOperatorDown: boolean;
}

export interface Settings {
  readOnly: boolean;
  isDemo: boolean;
}

/** One line of `/api/updates`. The first holds every workload. */
export interface Update {
  cluster: ClusterState & Settings;
  now: number;
  /** Grows whenever any object changes. */
  version: number;
  changed: Item[];
  removed: string[];
}

export type Action = Verb | 'undo';

export type Revision = Omit<RevisionRow, 'changes'> & { changes: string[] };

export interface Detail {
  item: Item;
  now: number;
  tree: Branch;
  /** The kinds in the tree that have a page of their own. */
  workloadKinds: string[];
  owner?: { title: string; path: string };
  actions: Action[];
  hasDashboard: boolean;
  pods: { name: string; containers: string[] }[];
  gpuSeconds: ByCause;
  timeline: Span[];
  attempts: readonly AttemptRecord[];
  revisions: Revision[];
}

export interface EventRow {
  uid: string;
  about: string;
  isWarning: boolean;
  reason: string;
  message: string;
  count: number;
  time: string;
}

/** What a forecast was made for. The action is refused if that no longer holds. */
export interface Basis {
  uid: string;
  generation?: number;
  /** Of the new job, for a rerun. */
  name?: string;
  revisions?: { from: number; to: number };
}

export interface Forecast {
  effect: string;
  warnings: string[];
  /** As `muster diff` prints them. */
  lines: string[];
  basis: Basis;
}

export interface GpuSummary extends Usage {
  /** Undefined if the user may not see the nodes, or all of their pods. */
  capacity?: Capacity;
}

export interface Bucket {
  from: number;
  to: number;
  /** The mean number held. */
  gpus: ByCause;
}

export interface GpuReport {
  summary: GpuSummary;
  workloads: WorkloadUsage[];
  groups: Record<'namespace' | 'queue', Group[]>;
  nodes: NodeUsage[];
  range: Range;
  buckets: Bucket[];
}

/** In minutes. */
export const RANGES = { '5m': 5, '1h': 60, '6h': 360, '24h': 1440, '7d': 10_080 };
export type Range = keyof typeof RANGES;

/** Stands for the namespace of a cluster-scoped workload. */
export const NO_NAMESPACE = '-';

export function workloadPath(about: { kind: string; name: string; namespace?: string }): string {
  const parts = [about.namespace ?? NO_NAMESPACE, about.kind.toLowerCase(), about.name];
  return `/workloads/${parts.map(encodeURIComponent).join('/')}`;
}
