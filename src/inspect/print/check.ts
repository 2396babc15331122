import { type Demand, demandOf } from '../demand.ts';
import { describeFinding, type Finding } from '../files/finding.ts';
import type { Review } from '../offline/review.ts';
import { counted, DEMAND_HEADINGS, demandCells, type Paint, table } from './text.ts';

export interface CheckReport {
  problems: Finding[];
  /** Those without an error. */
  workloads: ({ kind: string; name?: string; namespace?: string; file: string } & Demand)[];
  total: Demand;
  /** How many objects of other kinds were read, and not checked. */
  others: number;
}

export function checkReport({ findings, workloads, others }: Review): CheckReport {
  return {
    problems: findings,
    workloads: workloads.flatMap(({ document, manifest: { kind, metadata }, outcome }) => {
      const { name, namespace } = metadata;
      return outcome
        ? [{ kind, name, namespace, file: document.locate([]).file, ...demandOf(outcome.pods) }]
        : [];
    }),
    total: demandOf(workloads.flatMap(({ outcome }) => outcome?.pods ?? [])),
    others,
  };
}

export function findingLines(findings: readonly Finding[], paint: Paint): string[] {
  return findings.map((finding) =>
    paint(finding.severity === 'error' ? 'red' : 'yellow', describeFinding(finding)),
  );
}

export function checkLines({ problems, workloads, total, others }: CheckReport, paint: Paint): string[] {
  const rows = workloads.map((each) => [paint(undefined, `${each.kind}/${each.name}`), ...demandCells(each)]);
  if (rows.length > 1) rows.push(['Total', ...demandCells(total)]);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const warnings = problems.length - errors;
  const verdict = [
    errors > 0 ? counted(errors, 'problem') : `No problems in ${counted(workloads.length, 'workload')}`,
    warnings > 0 && `, ${counted(warnings, 'warning')}`,
    others > 0 && `; ${counted(others, 'object')} of other kinds not checked`,
  ];
  const sections = [
    findingLines(problems, paint),
    rows.length > 0 ? table([['WORKLOAD', ...DEMAND_HEADINGS], ...rows]) : [],
    [paint('bold', `${verdict.filter(Boolean).join('')}.`)],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}
