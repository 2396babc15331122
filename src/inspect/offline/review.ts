// Everything that can be told of some files without a cluster: their problems, and what they would make.
import { compareText, type Problem } from '../../api/objects.ts';
import { fieldPath } from '../../api/schema.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { causeOfError } from '../../plan/decide.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims } from '../claims.ts';
import { describePosition, type Finding, type Path } from '../files/finding.ts';
import type { Document, Reading } from '../files/read.ts';
import { type Planners, titleOf } from '../planners.ts';
import { TooManyPods } from '../projection.ts';
import type { Objection } from './conform.ts';
import { isRefusal, type Outcome, outcomes, ownersOf, resumed, surroundings } from './outcome.ts';
import { kubernetesObjections } from './pod-rules.ts';
import { recognise, type Workload } from './recognise.ts';

export interface Reviewed {
  document: Document;
  manifest: Manifest;
  /** Absent if it has an error. */
  outcome?: Outcome;
  /** The workload in the files that made this one, and whose outcome includes it. */
  owner?: string;
}

export interface Review {
  /** In the order of the files, then of their lines. */
  findings: Finding[];
  workloads: Reviewed[];
  /** The objects of other kinds. */
  others: Document[];
  claims: Claims;
}

const isError = ({ severity }: { severity?: string }) => severity !== 'warning';

/** A planner's dotted field as a path, going by the manifest, since a label's key has dots of its own. */
function pathOf(field: string, root: unknown): Path {
  const path: (string | number)[] = [];
  let [rest, value] = [field, root];
  while (rest) {
    const [indexed, index] = /^\[(\d+)\]/.exec(rest) ?? [];
    const keys = isObject(value) ? Object.keys(value) : [];
    const written = keys.filter((key) => rest.startsWith(key) && /^($|[.[])/.test(rest.slice(key.length)));
    const key = written.toSorted((a, b) => b.length - a.length)[0] || (/^.[^.[]*/s.exec(rest)?.[0] ?? rest);
    const step = indexed ? Number(index) : key;
    path.push(step);
    rest = rest.slice((indexed ?? key).length).replace(/^\./, '');
    value = (value as Record<string, unknown> | undefined)?.[step];
  }
  return path;
}

function* plannedObjections(
  { causes, warnings, managed, assumed, pods }: Outcome,
  { document: { value }, manifest }: Workload,
  claims: Claims,
): Iterable<Objection> {
  const warn = (text: string): Objection => {
    const [, field = '', message = text] =
      /^((?:spec|metadata)\.\S*[\w\]]):? (?!and |or )(.*)/.exec(text) ?? [];
    return { path: pathOf(field, value), severity: 'warning', message };
  };
  const refused = causes.find(({ cause }) => isRefusal(cause));
  const located = ({ field, message }: Problem): Objection =>
    refused?.of
      ? { path: ['spec'], message: `in ${refused.of}, ${field}: ${message}` }
      : { path: pathOf(field, value), part: 'value', message };
  if (refused) {
    yield* refused.cause.problems?.map(located) ?? [];
    return;
  }
  if (!managed) yield warn('Muster leaves this one to another controller');
  const stuck = causes.find(({ cause }) => cause.stuck)?.cause;
  if (stuck) yield warn(`going by these files alone, ${stuck.message}`);
  for (const { message } of warnings) if (message !== stuck?.message) yield warn(message);
  for (const title of assumed) yield warn(`it waits for ${title}, unless the cluster has it`);
  if (manifest && managed && pods.length === 0 && resumed(manifest))
    yield warn('it is suspended, so none of its pods is counted');
  for (const doubt of claims.gpusOf(pods).doubts) yield warn(`GPUs may be missing from the sum: ${doubt}`);
}

/** Whether one path is the other, or inside it. */
const overlap = (a: Path, b: Path) => a.every((key, index) => index >= b.length || key === b[index]);

function examine(
  workload: Workload,
  outcomeOf: (manifest: Manifest) => Outcome,
  claims: Claims,
): { objections: Objection[]; outcome?: Outcome } {
  const { document, manifest, mappings } = workload;
  const objections = [...workload.objections];
  const errors = objections.filter(isError);
  // What follows from a mistake that is already reported would only mislead.
  const isNews = ({ path }: Objection) => !errors.some((error) => overlap(error.path, path));
  const add = (more: Iterable<Objection>) => {
    const told = new Set(objections.filter(isError).map(({ path }) => fieldPath(path)));
    objections.push(...[...more].filter((each) => isNews(each) && !told.has(fieldPath(each.path))));
  };
  let outcome: Outcome | undefined;
  try {
    outcome = manifest && outcomeOf(manifest);
  } catch (error) {
    if (error instanceof TooManyPods && errors.length === 0)
      throw new UserError(`${describePosition(document.locate([]))}: ${error.message}`);
    add([{ path: [], message: causeOfError(error).message }]);
  }
  const volumes = outcome?.pods.flatMap(({ spec }) => spec.volumes?.map(({ name }) => name) ?? []);
  if (outcome) add(plannedObjections(outcome, workload, claims));
  add(kubernetesObjections(mappings, outcome?.pods.length ? new Set(volumes) : undefined));
  return { objections, outcome: objections.some(isError) ? undefined : outcome };
}

type Examiner = (workload: Workload) => { objections: Objection[] } & Pick<Reviewed, 'outcome' | 'owner'>;

function report(
  { documents, findings: unread }: Reading,
  recognised: readonly Workload[],
  claims: Claims,
  examiner: Examiner,
): Review {
  const findings = [...unread];
  const workloads: Reviewed[] = [];
  const defined = new Map<string, Document>();
  for (const workload of recognised) {
    const { document, manifest } = workload;
    const { objections, ...examined } = examiner(workload);
    if (manifest) {
      workloads.push({ document, manifest, ...examined });
      const key = `${manifest.metadata.namespace}/${titleOf(manifest)}`;
      const earlier = defined.get(key);
      const message =
        earlier && `replaces the one at ${describePosition(earlier.locate([]))} if both are applied`;
      if (message)
        objections.push({ path: ['metadata', 'name'], part: 'value', severity: 'warning', message });
      if (valueAt(document.value, ['metadata', 'name'])) defined.set(key, document);
    }
    for (const { path, part, message, severity = 'error' as const } of objections) {
      const [object, field] = [manifest && titleOf(manifest), fieldPath(path) || undefined];
      findings.push({ ...document.locate(path, part), severity, object, field, message });
    }
  }
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  const inOrder = (a: Finding, b: Finding) =>
    compareText(a.file, b.file) || a.line - b.line || a.column - b.column;
  const ours = new Set(recognised.map(({ document }) => document));
  return {
    findings: [...distinct.values()].toSorted(inOrder),
    workloads,
    others: documents.filter((document) => !ours.has(document)),
    claims,
  };
}

const recogniseAll = ({ documents }: Reading, { definitions }: Planners, namespace: string) =>
  documents.flatMap((document) => recognise(document, definitions, namespace) ?? []);

/** Checks the schemas alone, for a caller that goes on to plan against a live cluster. */
export function reviewShapes(reading: Reading, planners: Planners, namespace: string): Review {
  return report(
    reading,
    recogniseAll(reading, planners, namespace),
    new Claims(),
    ({ objections, mappings }) => ({
      objections: [
        ...objections,
        ...(objections.some(isError) ? [] : kubernetesObjections(mappings, undefined)),
      ].filter(isError),
    }),
  );
}

function ownerAmong(all: readonly Manifest[], { document, manifest }: Workload): Manifest | undefined {
  const owners = ownersOf(document.value);
  return all.find(
    ({ kind, metadata: { name, namespace } }) =>
      kind !== manifest?.kind &&
      (!namespace || namespace === manifest?.metadata.namespace) &&
      owners.some((owner) => owner.kind === kind && owner.name === name),
  );
}

/** `namespace` is for objects that name none, and `maxPods` for all the workloads together. */
export function review(
  reading: Reading,
  planners: Planners,
  { namespace, maxPods }: { namespace: string; maxPods: number },
): Review {
  const recognised = recogniseAll(reading, planners, namespace);
  const sound = recognised.flatMap(({ manifest, objections }) =>
    manifest && !objections.some(isError) ? [manifest] : [],
  );
  const around = surroundings(reading.documents, planners, namespace);
  const [outcomeOf, claims] = [outcomes(planners, sound, around, maxPods), new Claims(around)];
  let pods = 0;
  return report(reading, recognised, claims, (workload) => {
    const owner = ownerAmong(sound, workload);
    const examined = examine(workload, outcomeOf, claims);
    if (owner) return { objections: examined.objections.filter(isError), owner: titleOf(owner) };
    if ((pods += examined.outcome?.pods.length ?? 0) > maxPods) throw new TooManyPods(maxPods);
    return examined;
  });
}
