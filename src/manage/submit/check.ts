// Reads the manifest of `submit -f`, and checks the job that comes of it and the flags as `muster check` would.
import { kindOf } from '../../api/kind.ts';
import { fieldPath } from '../../api/schema.ts';
import { checkReport } from '../../inspect/check/print.ts';
import { recognise } from '../../inspect/check/recognise.ts';
import { review } from '../../inspect/check/review.ts';
import type { Demand } from '../../inspect/demand.ts';
import {
  describeProblem,
  type Document,
  type FileProblem,
  isError,
  readFiles,
} from '../../inspect/manifests/read.ts';
import type { Planners } from '../../inspect/planners.ts';
import { counted } from '../../inspect/terminal/text.ts';
import { isObject } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { isJobManifest } from './job.ts';

const MAX_PODS = 10_000;
const FROM_FLAGS = { file: '', line: 1, column: 1 };

/** What a job's file may hold beside it. */
export const COMPANIONS = ['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'ServiceAccount', 'Service'].map(
  (kind) => kindOf('v1', kind),
);

export interface JobFile {
  job: Manifest;
  document: Document;
  others: Document[];
  warnings: string[];
}

const inWords = (problem: FileProblem) =>
  problem.file
    ? describeProblem({ ...problem, severity: 'error' })
    : [problem.field, problem.message].filter(Boolean).join(': ');

function refuseErrors(problems: readonly FileProblem[]): void {
  const errors = problems.filter(isError).map(inWords);
  if (errors.length === 1) throw new UserError(errors.join(''));
  if (errors.length > 1)
    throw new UserError([`the job has ${counted(errors.length, 'problem')}:`, ...errors].join('\n  '));
}

/** Only the schema is checked here, since flags may supply what is missing. */
export async function readJobFile(path: string, { definitions }: Planners): Promise<JobFile> {
  const { documents, problems } = await readFiles([path]);
  refuseErrors(problems);
  const isCompanion = ({ value }: Document) =>
    value.apiVersion === 'v1' && COMPANIONS.some(({ kind }) => kind === value.kind);
  const rest = documents.filter((each) => !isCompanion(each));
  const schemaProblems = rest.flatMap((document) => {
    const metadata = document.value.metadata ?? {};
    const value = {
      ...document.value,
      metadata: isObject(metadata) ? { generateName: 'job-', ...metadata } : metadata,
    };
    return (recognise({ ...document, value }, definitions, 'default')?.problems ?? []).map(
      ({ path: at, part, message, severity = 'error' as const }) => ({
        ...document.locate(at, part),
        severity,
        field: fieldPath(at),
        message,
      }),
    );
  });
  refuseErrors(schemaProblems);
  const [document, ...more] = rest;
  if (!document || more.length > 0 || !isJobManifest(document.value)) {
    const found = documents.map(({ value }) => value.kind).join(', ');
    throw new UserError(
      `-f takes one RayJob or MPIJob, with its ConfigMaps, Secrets and claims, and ${path} has: ${found}`,
    );
  }
  const { apiVersion, kind, metadata, spec } = document.value as Partial<Manifest> & Document['value'];
  // YAML's empty value is null, which Kubernetes reads as absent.
  const text = JSON.stringify(
    { apiVersion, kind, metadata: metadata ?? {}, spec },
    (_, value: unknown) => value ?? undefined,
  );
  return {
    job: JSON.parse(text) as Manifest,
    document,
    others: documents.filter(isCompanion),
    warnings: problems.map(inWords),
  };
}

/** Throws if the job has an error. */
export function checkJob(
  job: Manifest,
  file: JobFile | undefined,
  planners: Planners,
): { demand: Demand; warnings: string[] } {
  const place = file?.document ?? { locate: () => FROM_FLAGS, spelling: () => undefined };
  const documents = [{ ...place, value: { ...job } }, ...(file?.others ?? [])];
  const { problems, total } = checkReport(
    review({ documents, problems: [] }, planners, job.metadata.namespace ?? 'default', MAX_PODS),
  );
  refuseErrors(problems);
  // What the files lack, the cluster may have.
  const warnings = problems.filter(
    ({ message }) => !/going by these files|unless the cluster has it/.test(message),
  );
  return { demand: total, warnings: [...(file?.warnings ?? []), ...warnings.map(inWords)] };
}
