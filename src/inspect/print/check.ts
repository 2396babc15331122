import { valueAt } from '../../lib/json.ts';
import { type Demand, demandOf } from '../demand.ts';
import { describeFinding, type Finding } from '../files/finding.ts';
import type { Review } from '../offline/review.ts';
import { titleOf } from '../planners.ts';
import { counted, DEMAND_HEADINGS, demandCells, type Paint, table } from './text.ts';

export interface CheckReport {
  problems: Finding[];
  /** Those without an error. */
  workloads: ({ kind: string; name?: string; namespace?: string; file: string } & Demand)[];
  total: Demand;
  /** How many objects of other kinds were read, and not checked. */
  others: number;
  /** Workloads that another in the files made, and that are counted there. */
  owned: { kind: string; name?: string; namespace?: string; owner: string }[];
}

export function checkReport({ findings, workloads, others, claims }: Review): CheckReport {
  // A later object of the same name replaces an earlier one. A generated name is new each time.
  const applied = new Map(
    workloads.map(({ document, manifest, outcome }) => [
      valueAt(document.value, ['metadata', 'name'])
        ? `${manifest.metadata.namespace}/${titleOf(manifest)}`
        : document,
      outcome?.pods ?? [],
    ]),
  );
  return {
    problems: findings,
    workloads: workloads.flatMap(({ document, manifest: { kind, metadata }, outcome }) => {
      const { name, namespace } = metadata;
      return outcome
        ? [{ kind, name, namespace, file: document.locate([]).file, ...demandOf(outcome.pods, claims) }]
        : [];
    }),
    total: demandOf([...applied.values()].flat(), claims),
    others: others.length,
    owned: workloads.flatMap(({ manifest: { kind, metadata }, owner }) =>
      owner ? [{ kind, name: metadata.name, namespace: metadata.namespace, owner }] : [],
    ),
  };
}

export function findingLines(findings: readonly Finding[], paint: Paint): string[] {
  return findings.map((finding) =>
    paint(finding.severity === 'error' ? 'red' : 'yellow', describeFinding(finding)),
  );
}

export function checkLines(
  { problems, workloads, total, others, owned }: CheckReport,
  paint: Paint,
): string[] {
  const rows = workloads.map((each) => [paint(undefined, `${each.kind}/${each.name}`), ...demandCells(each)]);
  if (rows.length > 1) rows.push(['Total', ...demandCells(total)]);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const warnings = problems.length - errors;
  const verdict = [
    errors > 0 ? counted(errors, 'problem') : `No problems in ${counted(workloads.length, 'workload')}`,
    warnings > 0 && `, ${counted(warnings, 'warning')}`,
    owned.length > 0 &&
      `; ${owned.length} more counted with ${owned.length > 1 ? 'their owners' : 'its owner'}`,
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
