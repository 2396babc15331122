import type { Manifest } from '../../simulate/store.ts';
import { type Demand, demandCells, demandOf } from '../demand.ts';
import { describeProblem, type FileProblem, isError } from '../manifests/read.ts';
import { counted, type Paint, paragraphs, table } from '../terminal/text.ts';
import { identityOf, type Review } from './review.ts';

export interface CheckReport {
  problems: FileProblem[];
  /** Those without an error. */
  workloads: ({ kind: string; name?: string; namespace?: string; file: string } & Demand)[];
  total: Demand;
  /** How many objects of other kinds were read, and not checked. */
  others: number;
  /** Workloads that another in the files made, and that are counted there. */
  owned: { kind: string; name?: string; namespace?: string; owner: string }[];
}

export function checkReport({ problems, workloads, others, claims }: Review): CheckReport {
  const applied = new Map(workloads.map((each) => [identityOf(each), each.rendered?.pods ?? []]));
  const named = ({ kind, metadata: { name, namespace } }: Manifest) => ({ kind, name, namespace });
  return {
    problems,
    workloads: workloads.flatMap(({ document, manifest, rendered }) =>
      rendered
        ? { ...named(manifest), file: document.locate([]).file, ...demandOf(rendered.pods, claims) }
        : [],
    ),
    total: demandOf([...applied.values()].flat(), claims),
    others: others.length,
    owned: workloads.flatMap(({ manifest, owner }) => (owner ? { ...named(manifest), owner } : [])),
  };
}

export function problemLines(problems: readonly FileProblem[], paint: Paint): string[] {
  return problems.map((problem) => paint(isError(problem) ? 'red' : 'yellow', describeProblem(problem)));
}

export function checkLines(report: CheckReport, paint: Paint): string[] {
  const { problems, workloads, total, others, owned } = report;
  const rows = workloads.map((each) => [paint(undefined, `${each.kind}/${each.name}`), ...demandCells(each)]);
  if (rows.length > 1) rows.push(['Total', ...demandCells(total)]);
  const errors = problems.filter(isError).length;
  const warnings = problems.length - errors;
  const verdict = [
    errors > 0 ? counted(errors, 'problem') : `No problems in ${counted(workloads.length, 'workload')}`,
    warnings > 0 && `, ${counted(warnings, 'warning')}`,
    owned.length > 0 &&
      `; ${owned.length} more counted with ${owned.length > 1 ? 'their owners' : 'its owner'}`,
    others > 0 && `; ${counted(others, 'object')} of other kinds not checked`,
  ];
  return paragraphs(
    problemLines(problems, paint),
    rows.length > 0 ? table([['WORKLOAD', 'PODS', 'CPU', 'MEMORY', 'GPUS'], ...rows]) : [],
    [paint('bold', `${verdict.filter(Boolean).join('')}.`)],
  );
}
