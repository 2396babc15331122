// All that can be found out about some files without a cluster: their problems, and what they would make.
import { compareText, type Problem } from '../../api/objects.ts';
import { fieldPath } from '../../api/schema.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { causeOfError } from '../../plan/decide.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims } from '../demand.ts';
import {
  describePosition,
  type Document,
  type FileProblem,
  isError,
  type Manifests,
} from '../manifests/read.ts';
import type { Path } from '../manifests/values.ts';
import { type Planners, titleOf } from '../planners.ts';
import { TooManyPods } from '../simulate-offline.ts';
import { kubernetesProblems } from './pod-rules.ts';
import { recognise, type Recognised } from './recognise.ts';
import { isInvalidSpec, ownersOf, relatedObjects, type Rendered, renderer, resumed } from './render.ts';
import { atValue, type PathProblem } from './schema.ts';

export interface Reviewed {
  document: Document;
  manifest: Manifest;
  /** Absent if it has an error. */
  rendered?: Rendered;
  /** The workload in the files that made this one, and whose objects include it. */
  owner?: string;
}

export interface Review {
  /** In the order of the files, then of their lines. */
  problems: FileProblem[];
  workloads: Reviewed[];
  /** The objects of other kinds. */
  others: Document[];
  claims: Claims;
}

type Examined = Recognised & Pick<Reviewed, 'rendered' | 'owner'>;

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

function* plannedProblems(
  { causes, warnings, managed, assumed, pods }: Rendered,
  { document: { value }, manifest }: Recognised,
  claims: Claims,
): Iterable<PathProblem> {
  // A warning that starts with a field is shown at that field.
  const warn = (text: string): PathProblem => {
    const [, field = '', message = text] =
      /^((?:spec|metadata)\.\S*[\w\]]):? (?!and |or )(.*)/.exec(text) ?? [];
    return { path: pathOf(field, value), severity: 'warning', message };
  };
  const refused = causes.find(({ cause }) => isInvalidSpec(cause));
  const located = ({ field, message }: Problem): PathProblem =>
    refused?.of
      ? { path: ['spec'], message: `in ${refused.of}, ${field}: ${message}` }
      : atValue(pathOf(field, value), message);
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
  for (const why of claims.gpusOf(pods).uncounted) yield warn(`GPUs may be missing from the sum: ${why}`);
}

/** Whether one path is the other, or inside it. */
const overlap = (a: Path, b: Path) => a.every((key, index) => index >= b.length || key === b[index]);

/** Adds the planner's and the API server's problems to those of the schema. */
function examine(workload: Recognised, render: (manifest: Manifest) => Rendered, claims: Claims): Examined {
  const { document, manifest, mappings } = workload;
  const problems = [...workload.problems];
  const errors = problems.filter(isError);
  // What follows from a mistake that is already reported would only mislead.
  const isUnrelated = ({ path }: PathProblem) => !errors.some((error) => overlap(error.path, path));
  const add = (more: Iterable<PathProblem>) => {
    const reported = new Set(problems.filter(isError).map(({ path }) => fieldPath(path)));
    problems.push(...[...more].filter((each) => isUnrelated(each) && !reported.has(fieldPath(each.path))));
  };
  let rendered: Rendered | undefined;
  try {
    rendered = manifest && render(manifest);
  } catch (error) {
    if (error instanceof TooManyPods && errors.length === 0)
      throw new UserError(`${describePosition(document.locate([]))}: ${error.message}`);
    add([{ path: [], message: causeOfError(error).message }]);
  }
  const volumes = rendered?.pods.flatMap(({ spec }) => spec.volumes?.map(({ name }) => name) ?? []);
  if (rendered) add(plannedProblems(rendered, workload, claims));
  add(kubernetesProblems(mappings, rendered?.pods.length ? new Set(volumes) : undefined));
  return { ...workload, problems, rendered: problems.some(isError) ? undefined : rendered };
}

/** What two objects have in common if one would replace the other. A generated name is new each time. */
export function identityOf({ document, manifest }: Reviewed): string | Document {
  const isNamed = valueAt(document.value, ['metadata', 'name']);
  return isNamed ? `${manifest.metadata.namespace}/${titleOf(manifest)}` : document;
}

/** Gives each problem its place in the files. */
function collect(manifests: Manifests, examined: readonly Examined[], claims: Claims): Review {
  const located = [...manifests.problems];
  const workloads: Reviewed[] = [];
  const latest = new Map<string | Document, Document>();
  for (const { document, manifest, problems, rendered, owner } of examined) {
    if (manifest) {
      const workload = { document, manifest, rendered, owner };
      const earlier = latest.get(identityOf(workload))?.locate([]);
      const message = earlier && `replaces the one at ${describePosition(earlier)} if both are applied`;
      if (message) problems.push({ ...atValue(['metadata', 'name'], message), severity: 'warning' });
      latest.set(identityOf(workload), document);
      workloads.push(workload);
    }
    for (const { path, part, message, severity = 'error' as const } of problems) {
      const [object, field] = [manifest && titleOf(manifest), fieldPath(path) || undefined];
      located.push({ ...document.locate(path, part), severity, object, field, message });
    }
  }
  const distinct = [...new Map(located.map((each) => [JSON.stringify(each), each])).values()];
  const problems = distinct.sort(
    (a, b) => compareText(a.file, b.file) || a.line - b.line || a.column - b.column,
  );
  const ours = new Set(examined.map(({ document }) => document));
  return { problems, workloads, others: manifests.documents.filter((each) => !ours.has(each)), claims };
}

const recogniseAll = ({ documents }: Manifests, { definitions }: Planners, namespace: string) =>
  documents.flatMap((document) => recognise(document, definitions, namespace) ?? []);

/** Checks the schemas alone, for a caller that goes on to plan against a live cluster. */
export function reviewSchemas(manifests: Manifests, planners: Planners, namespace: string): Review {
  const examined = recogniseAll(manifests, planners, namespace).map(({ problems, ...workload }) => {
    const all = problems.some(isError) ? problems : [...kubernetesProblems(workload.mappings, undefined)];
    return { ...workload, problems: all.filter(isError) };
  });
  return collect(manifests, examined, new Claims());
}

function ownerAmong(all: readonly Manifest[], { document, manifest }: Recognised): Manifest | undefined {
  const owners = ownersOf(document.value);
  return all.find(
    ({ kind, metadata: { name, namespace } }) =>
      kind !== manifest?.kind &&
      (!namespace || namespace === manifest?.metadata.namespace) &&
      owners.some((owner) => owner.kind === kind && owner.name === name),
  );
}

/** `namespace` is for objects that name none, and `maxPods` for all the workloads together. */
export function review(manifests: Manifests, planners: Planners, namespace: string, maxPods: number): Review {
  const recognised = recogniseAll(manifests, planners, namespace);
  const valid = recognised.flatMap(({ manifest, problems }) =>
    problems.some(isError) ? [] : (manifest ?? []),
  );
  const related = relatedObjects(manifests.documents, planners, namespace);
  const [render, claims] = [renderer(planners, valid, related, maxPods), new Claims(related)];
  let pods = 0;
  const examined = recognised.map((workload): Examined => {
    const owner = ownerAmong(valid, workload);
    const { problems, rendered } = examine(workload, render, claims);
    if (owner) return { ...workload, problems: problems.filter(isError), owner: titleOf(owner) };
    if ((pods += rendered?.pods.length ?? 0) > maxPods) throw new TooManyPods(maxPods);
    return { ...workload, problems, rendered };
  });
  return collect(manifests, examined, claims);
}
