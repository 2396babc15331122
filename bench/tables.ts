// The results as Markdown.
import type { Results } from './results.ts';
import type { Figure, Scenario, Target } from './scenario.ts';
import { median } from './statistics.ts';

const COLUMNS = { muster: 'Muster', tuned: 'Peer, tuned', defaults: 'Peer, defaults' };

export function formatted(value: number, unit: Figure['unit'] = ''): string {
  const digits = value >= 100 || (Number.isInteger(value) && !unit) ? 0 : value >= 10 ? 1 : 2;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `${value.toLocaleString('en-US', options)} ${unit}`.trim();
}

function describeTarget({ figures, peers }: Scenario, { figure, against }: Target): string {
  const names = { tuned: `tuned ${peers[0]?.title}`, defaults: 'the peers', floor: 'the floor' };
  const other = against && (new Map(Object.entries(names)).get(against) ?? against);
  return `${figures[figure]?.title}${other ? `, against ${other}` : ''}`;
}

function table(head: readonly string[], rows: readonly string[][]): string {
  const unrepeated = rows.map((row, index) => (row[0] === rows[index - 1]?.[0] ? row.with(0, '') : row));
  return [head, head.map(() => '---'), ...unrepeated].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

function targetTable(scenarios: readonly Scenario[], results: Results): string {
  const rows = scenarios.flatMap((scenario) =>
    results.verdicts(scenario).map(({ target, values, value, met }) => {
      const unit = target.against ? '' : scenario.figures[target.figure]?.unit;
      return [
        scenario.title,
        describeTarget(scenario, target),
        formatted(value, unit),
        values.map((each) => formatted(each)).join(', '),
        `${target.limit} ${unit}`.trim() + (met ? '' : ', **missed**'),
      ];
    }),
  );
  return table(['Scenario', 'Figure', 'Median', 'Each round', 'Target, at most'], rows);
}

function figureTable(scenarios: readonly Scenario[], results: Results): string {
  const rows = scenarios.flatMap((scenario) =>
    Object.entries(scenario.figures).flatMap(([figure, { title, unit }]) => {
      const cell = (side: string) => {
        const values = results.values(scenario, side, figure);
        if (values.length === 0) return '';
        return formatted(median(values), unit) + (values.length === 1 ? ' (once)' : '');
      };
      const others = scenario.sides.filter(({ name }) => !(name in COLUMNS) && cell(name));
      const cells = [
        ...Object.keys(COLUMNS).map(cell),
        others.map(({ name }) => `${name}: ${cell(name)}`).join('; '),
      ];
      return cells.some(Boolean) ? [[scenario.title, title, ...cells]] : [];
    }),
  );
  return table(['Scenario', 'Figure', ...Object.values(COLUMNS), 'For reference'], rows);
}

export const tablesOf = (scenarios: readonly Scenario[], results: Results): string =>
  `${targetTable(scenarios, results)}\n\n${figureTable(scenarios, results)}`;
