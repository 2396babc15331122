import type { Contender, Peer } from './contenders.ts';
import type { Stage } from './stage.ts';

/** What one run measured. */
export type Figures = Record<string, number>;

export interface Figure {
  title: string;
  unit: 's' | 'MiB' | 'KiB' | 'ms' | 'millicores' | '';
}

/** One column of a scenario: a contender, perhaps under other conditions than the rest. */
export interface Side {
  name: string;
  contender: Contender;
}

/** Muster's figure may be at most `limit`, or with `against`, at most `limit` times that side's. */
export interface Target {
  figure: string;
  against?: string;
  limit: number;
}

export interface Run {
  side: string;
  /** A few workloads, to show that the scenario works. Its figures mean nothing. */
  small: boolean;
  /** For what explains the figures. */
  note: (text: string) => void;
}

export interface Scenario {
  name: string;
  title: string;
  peers: readonly Peer[];
  roundTrip?: number;
  /** On the sandbox's real node, in place of simulated ones. */
  realPods?: boolean;
  sides: readonly Side[];
  figures: Readonly<Record<string, Figure>>;
  targets: readonly Target[];
  /** Why it cannot run on this machine, if so. */
  obstacle?: () => string | undefined | Promise<string | undefined>;
  measure(stage: Stage, run: Run): Promise<Figures>;
}

export const sidesOf = (...contenders: Contender[]): Side[] =>
  contenders.map((contender) => ({ name: contender, contender }));
