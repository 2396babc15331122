// The answer to `muster diff`: the difference between two simulations, one with the edit and one without.
import { isTrue, STALLED } from '../../api/conditions.ts';
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { generatedName } from '../../api/names.ts';
import { controllerOf, type KubeObject, LAST_APPLIED, type Pod } from '../../api/objects.ts';
import { isFinished } from '../../common/pods/state.ts';
import { isObject, sameJson, valueAt } from '../../lib/json.ts';
import { schemaFor, withDefaults } from '../../simulate/defaults.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims, type Demand, demandOf } from '../demand.ts';
import { conditionsOf, summaryOf } from '../live/reported-status.ts';
import { isWorkload, type Planners, podsAmong, titleOf } from '../planners.ts';
import type { SimulatedEdit } from './simulate-edit.ts';

export interface Edit {
  manifest: Manifest;
  /** The workload as it is to be stored. */
  stored: Manifest;
  live: KubeObject | undefined;
}

interface Simulations {
  edited: SimulatedEdit;
  /** Of the live workload as it is. */
  baseline: SimulatedEdit | undefined;
}

export interface FieldChange {
  field: string;
  from?: string;
  to?: string;
}

interface Changes {
  created: string[];
  deleted: string[];
}

export interface Impact {
  kind: string;
  name: string;
  namespace?: string;
  change: 'create' | 'update' | 'none';
  fields: FieldChange[];
  /** Fields of the live spec that the file lacks, and that applying it leaves in place. */
  retained: string[];
  /** A name that is yet to be generated ends in `*`. */
  pods: Changes & { restarted: string[]; untouched: number; mostAtOnce: number };
  /** As `Kind/name`. */
  objects: Changes & { updated: string[] };
  /** Each workload that takes the place of another, such as a RayService's new cluster. */
  replacements: { kind: string; replaces: string }[];
  requests: string[];
  demand: { before: Demand; after: Demand };
  notes: string[];
}

const SERVE_CONFIG = 'spec.serveConfigV2';
export const SERVE_EDIT =
  'Warning: Serve replaces replicas in place, on the cluster that takes the traffic. If the new ones fail, so may ' +
  'every request. To try them on a new cluster first, change spec.rayClusterConfig too.';

/** A value is shown only where it cannot be a password: not in env, commands, scripts or configuration. */
const SHOWN_TEXT =
  /(\.(image|imagePullPolicy|restartPolicy|type|schedule|timeZone|rayVersion|name|groupName|schedulerName)|\.(requests|limits|labels|nodeSelector)\..*|Policy)$/;

function shown(value: unknown, field: string): string | undefined {
  if (value === undefined) return undefined;
  const isShown =
    typeof value === 'string' ? SHOWN_TEXT.test(field) && value.length <= 120 : typeof value !== 'object';
  return isShown ? String(value as string | number | boolean) : '…';
}

export function fieldChanges(before: unknown, after: unknown, field: string): FieldChange[] {
  if (sameJson(before, after) || field.endsWith(LAST_APPLIED)) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, index) =>
      fieldChanges(before[index], after[index], `${field}[${index}]`),
    ).flat();
  }
  const [from = {}, to = {}] = [before, after];
  const isWhole = (before === undefined || after === undefined) && !field.startsWith('metadata');
  if (isWhole || !isObject(from) || !isObject(to))
    return [{ field, from: shown(before, field), to: shown(after, field) }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => fieldChanges(from[key], to[key], `${field}.${key}`));
}

const uidsOf = (objects: readonly KubeObject[]) => new Set(objects.map(({ metadata }) => metadata.uid));
const without = <T extends KubeObject>(all: readonly T[], others: readonly KubeObject[]) => {
  const uids = uidsOf(others);
  return all.filter(({ metadata }) => !uids.has(metadata.uid));
};

/** The name, with `*` for the part that is generated for each pod. */
function namePatternOf(pod: Pod): string {
  const { name, generateName } = pod.metadata;
  const owner = controllerOf(pod);
  if (owner?.kind === 'Job') return `${owner.name}-*`;
  return generateName ? generatedName(generateName, '*') : name;
}

/** A pod is restarted if another of the same name, or of the same generated prefix, follows it. */
function podChanges({ before, after, waves, evicted }: SimulatedEdit): Impact['pods'] {
  const [gone, made] = [without(podsAmong(before), after), without(podsAmong(after), before)];
  const successors = new Map<string, number>();
  for (const pod of made) successors.set(namePatternOf(pod), (successors.get(namePatternOf(pod)) ?? 0) + 1);
  const [restarted, deleted]: [string[], string[]] = [[], []];
  for (const pod of gone) {
    const { name } = pod.metadata;
    const pattern = [namePatternOf(pod), `${name.slice(0, -5)}*`].find((each) => successors.get(each));
    if (pattern) successors.set(pattern, (successors.get(pattern) ?? 0) - 1);
    (pattern || evicted.has(pod.metadata.uid) ? restarted : deleted).push(name);
  }
  const created = [...successors].flatMap(([pattern, count]) => Array.from({ length: count }, () => pattern));
  const untouched = podsAmong(before).length - gone.length;
  return { created, restarted, deleted, untouched, mostAtOnce: Math.max(0, ...waves) };
}

function content({ metadata: { labels, annotations }, ...rest }: KubeObject): object {
  return { ...rest, status: undefined, labels, annotations };
}

/** What the operator would do anyway, such as labelling another operator's Service, is not counted. */
function objectChanges({ edited, baseline }: Simulations): Impact['objects'] {
  const others = (objects: readonly KubeObject[]) => objects.filter((object) => !isOfKind(pods, object));
  const byTitle = (objects: readonly KubeObject[]) =>
    new Map(others(objects).map((each) => [titleOf(each), each]));
  const [now, anyway] = [byTitle(edited.before), byTitle(baseline?.after ?? [])];
  const differs = (object: KubeObject, from: KubeObject | undefined) =>
    !from || !sameJson(content(object), content(from));
  const kept = uidsOf(edited.before);
  const made = without(others(edited.after), edited.before);
  const gone = without(others(edited.before), edited.after);
  const isUpdated = (each: KubeObject) =>
    kept.has(each.metadata.uid)
      ? differs(each, now.get(titleOf(each))) && differs(each, anyway.get(titleOf(each)))
      : now.has(titleOf(each));
  // One that is made again under its name counts as updated.
  const remade = new Set(made.map(titleOf));
  return {
    created: made.map(titleOf).filter((title) => !now.has(title) && !anyway.has(title)),
    updated: others(edited.after).filter(isUpdated).map(titleOf),
    deleted: gone.map(titleOf).filter((title) => anyway.has(title) && !remade.has(title)),
  };
}

function replacementsIn({ before, after }: SimulatedEdit, planners: Planners): Impact['replacements'] {
  const made = new Set(without(after, before).map(({ kind }) => kind));
  const gone = without(before, after).filter((each) => isWorkload(planners, each) && made.has(each.kind));
  return gone.map(({ kind, metadata }) => ({ kind, replaces: metadata.name }));
}

function* notesOn({ edited, baseline }: Simulations, planners: Planners): Iterable<string> {
  const { workload, cause, warnings } = edited;
  if (!workload) yield 'Muster would then delete it.';
  const stateOf = (each: KubeObject | undefined) => each && summaryOf(each, planners);
  const [was, will] = [stateOf(baseline?.workload), stateOf(workload)];
  if (was && will && was.state !== will.state) yield `Its state would be ${will.state}, not ${was.state}.`;
  if (cause) yield `It would then ${cause.stuck ? 'be stuck' : 'wait'}: ${cause.message}`;
  else if (will?.rollout) yield `Its rollout would stand at ${will.rollout}.`;
  for (const { type, status, message } of baseline ? conditionsOf(workload) : []) {
    const isNew = status === 'True' && type !== STALLED && !isTrue(conditionsOf(baseline?.workload), type);
    if (isNew && message && was?.state === will?.state) yield `Its status would say ${type}: ${message}`;
  }
  yield* warnings.filter((message) => message !== cause?.message && !baseline?.warnings.includes(message));
  if (!baseline) return;
  const { created, restarted, deleted } = podChanges(baseline);
  const counts = Object.entries({
    create: created.length,
    restart: restarted.length,
    delete: deleted.length,
  });
  const due = counts.flatMap(([verb, count]) => (count > 0 ? `${verb} ${count}` : []));
  if (due.length > 0) yield `Even without this edit, Muster would ${due.join(' and ')} of its pods.`;
}

export function impactOf(
  edit: Edit,
  simulations: Simulations,
  planners: Planners,
  claims = new Claims(),
): Impact {
  const [{ manifest, stored, live }, { edited, baseline }] = [edit, simulations];
  const { name = '', namespace } = manifest.metadata;
  const paths = live ? [['metadata', 'labels'], ['metadata', 'annotations'], ['spec']] : [];
  const fields = paths.flatMap((at) => fieldChanges(valueAt(live, at), valueAt(stored, at), at.join('.')));
  const written = withDefaults(manifest, schemaFor(manifest, planners.definitions)) as Manifest;
  const extra = live ? fieldChanges(written.spec, stored.spec, 'spec') : [];
  const evicted = edited.before.filter(({ metadata }) => edited.evicted.has(metadata.uid));
  const running = (objects: readonly KubeObject[]) => podsAmong(objects).filter((pod) => !isFinished(pod));
  const replacements = replacementsIn(edited, planners);
  const requests = edited.calls.filter((purpose) => !baseline?.calls.includes(purpose));
  const isServeEdit =
    requests.length > 0 && replacements.length === 0 && fields.some(({ field }) => field === SERVE_CONFIG);
  return {
    kind: manifest.kind,
    name,
    namespace,
    change: live ? (fields.length > 0 ? 'update' : 'none') : 'create',
    fields,
    // A list is replaced whole, so what is extra inside one is the server's default.
    retained: extra
      .filter(({ field, from }) => from === undefined && !field.includes('['))
      .map(({ field }) => field),
    pods: podChanges(edited),
    objects: objectChanges(simulations),
    replacements,
    requests,
    demand: {
      before: demandOf(running(edited.before), claims),
      after: demandOf(running([...edited.after, ...evicted]), claims),
    },
    notes: [...(isServeEdit ? [SERVE_EDIT] : []), ...notesOn(simulations, planners)],
  };
}
