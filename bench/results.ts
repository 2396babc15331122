// The runs made so far, kept in a file so that a long benchmark can be made in parts.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import type { Figures, Scenario, Target } from './scenario.ts';
import { median } from './statistics.ts';

/** By scenario and side, in the order of the rounds. */
type Runs = Record<string, Record<string, Figures[]>>;

export interface Verdict {
  target: Target;
  /** One for each round: Muster's figure, or its ratio to the other side's in the same round. */
  values: number[];
  value: number;
  met: boolean;
}

export class Results {
  readonly #file: string;
  readonly #runs: Runs;

  constructor(file: string) {
    this.#file = file;
    this.#runs = existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Runs) : {};
  }

  /** A side's first round replaces all that it had. */
  add(scenario: Scenario, side: string, round: number, figures: Figures): void {
    const sides = (this.#runs[scenario.name] ??= {});
    sides[side] = [...(sides[side] ?? []).slice(0, round), figures];
    writeFileSync(this.#file, JSON.stringify(this.#runs, undefined, 2));
  }

  values(scenario: Scenario, side: string, figure: string): number[] {
    return this.#runs[scenario.name]?.[side]?.flatMap((figures) => figures[figure] ?? []) ?? [];
  }

  /** For each target whose sides were both run. */
  verdicts(scenario: Scenario): Verdict[] {
    return scenario.targets.flatMap((target) => {
      const own = this.values(scenario, 'muster', target.figure);
      const other = target.against ? this.values(scenario, target.against, target.figure) : own.map(() => 1);
      const values = own.slice(0, other.length).map((figure, round) => figure / (other[round] ?? NaN));
      const value = median(values);
      return values.length > 0 ? { target, values, value, met: value <= target.limit } : [];
    });
  }
}
