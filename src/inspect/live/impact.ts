// The answer to `muster diff`: two forecasts, with the edit and without, and the difference between them.
import { isTrue, STALLED } from '../../api/conditions.ts';
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { generatedName } from '../../api/names.ts';
import { controllerOf, type KubeObject, type Pod } from '../../api/objects.ts';
import { isFinished } from '../../common/pods/state.ts';
import { sameJson, valueAt } from '../../lib/json.ts';
import { schemaFor, withDefaults } from '../../simulate/defaults.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims } from '../claims.ts';
import { type Demand, demandOf } from '../demand.ts';
import { isWorkload, type Planners, titleOf } from '../planners.ts';
import { type FieldChange, fieldChanges } from './edit.ts';
import type { Forecast } from './forecast.ts';
import { conditionsOf, summaryOf } from './standing.ts';

export interface Changes {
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
const SERVE_EDIT =
  'Warning: Serve replaces replicas in place, on the cluster that takes the traffic. If the new ones fail, so may ' +
  'every request. To try them on a new cluster first, change spec.rayClusterConfig too.';

const podsIn = (objects: readonly KubeObject[]) => objects.filter((object) => isOfKind(pods, object));
const uidsOf = (objects: readonly KubeObject[]) => new Set(objects.map(({ metadata }) => metadata.uid));
const without = <T extends KubeObject>(all: readonly T[], others: readonly KubeObject[]) => {
  const uids = uidsOf(others);
  return all.filter(({ metadata }) => !uids.has(metadata.uid));
};

/** The name without the part that is drawn anew for each pod. */
function stemOf(pod: Pod): string {
  const { name, generateName } = pod.metadata;
  const owner = controllerOf(pod);
  if (owner?.kind === 'Job') return `${owner.name}-*`;
  return generateName ? generatedName(generateName, '*') : name;
}

/** A pod is restarted if another of the same name, or of the same generated prefix, follows it. */
function podChanges({ before, after, waves, evicted }: Forecast): Impact['pods'] {
  const [gone, made] = [without(podsIn(before), after), without(podsIn(after), before)];
  const replaced = new Set(evicted);
  const successors = new Map<string, number>();
  for (const pod of made) successors.set(stemOf(pod), (successors.get(stemOf(pod)) ?? 0) + 1);
  const [restarted, deleted]: [string[], string[]] = [[], []];
  for (const pod of gone) {
    const { name } = pod.metadata;
    const stem = [stemOf(pod), `${name.slice(0, -5)}*`].find((each) => successors.get(each));
    if (stem) successors.set(stem, (successors.get(stem) ?? 0) - 1);
    (stem || replaced.has(pod.metadata.uid) ? restarted : deleted).push(name);
  }
  const created = [...successors].flatMap(([stem, count]) => Array.from({ length: count }, () => stem));
  return {
    created,
    restarted,
    deleted,
    untouched: podsIn(before).length - gone.length,
    mostAtOnce: Math.max(0, ...waves),
  };
}

function content({ metadata: { labels, annotations }, ...rest }: KubeObject): object {
  return { ...rest, status: undefined, labels, annotations };
}

/** What the operator would do anyway, such as labelling another operator's Service, is not the edit's doing. */
function objectChanges(edited: Forecast, baseline: Forecast | undefined): Impact['objects'] {
  const others = (objects: readonly KubeObject[]) => objects.filter((object) => !isOfKind(pods, object));
  const byTitle = (objects: readonly KubeObject[]) =>
    new Map(others(objects).map((each) => [titleOf(each), each]));
  const [now, anyway] = [byTitle(edited.before), byTitle(baseline?.after ?? [])];
  const differs = (object: KubeObject, from: KubeObject | undefined) =>
    !from || !sameJson(content(object), content(from));
  const kept = uidsOf(edited.before);
  const [made, gone] = [
    without(others(edited.after), edited.before),
    without(others(edited.before), edited.after),
  ];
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

function replacementsIn({ before, after }: Forecast, planners: Planners): Impact['replacements'] {
  const made = new Set(without(after, before).map(({ kind }) => kind));
  const gone = without(before, after).filter((each) => isWorkload(planners, each) && made.has(each.kind));
  return gone.map(({ kind, metadata }) => ({ kind, replaces: metadata.name }));
}

function* notesOn(edited: Forecast, baseline: Forecast | undefined, planners: Planners): Iterable<string> {
  const { workload, cause, warnings } = edited;
  if (!workload) yield 'Muster would then delete it.';
  const stateOf = (each: KubeObject | undefined) => each && summaryOf(each, planners);
  const [was, will] = [stateOf(baseline?.workload), stateOf(workload)];
  if (was && will && was.state !== will.state) yield `Its state would be ${will.state}, not ${was.state}.`;
  if (cause) yield `It would then ${cause.stuck ? 'be stuck' : 'wait'}: ${cause.message}`;
  else if (will?.rollout) yield `Its rollout would stand at ${will.rollout}.`;
  for (const { type, status, message } of baseline ? conditionsOf(workload) : []) {
    const isNews = status === 'True' && type !== STALLED && !isTrue(conditionsOf(baseline?.workload), type);
    if (isNews && message && was?.state === will?.state) yield `Its status would say ${type}: ${message}`;
  }
  yield* warnings.filter((message) => message !== cause?.message && !baseline?.warnings.includes(message));
  const { created, restarted, deleted } = baseline
    ? podChanges(baseline)
    : { created: [], restarted: [], deleted: [] };
  const pending = Object.entries({ create: created, restart: restarted, delete: deleted }).filter(
    ([, names]) => names.length > 0,
  );
  if (pending.length > 0)
    yield `Even without this edit, Muster would ${pending.map(([verb, names]) => `${verb} ${names.length}`).join(' and ')} of its pods.`;
}

function editedFields(live: KubeObject, stored: Manifest): FieldChange[] {
  return [['metadata', 'labels'], ['metadata', 'annotations'], ['spec']].flatMap((path) =>
    fieldChanges(valueAt(live, path), valueAt(stored, path), path.join('.')),
  );
}

export function impactOf(
  { manifest, stored, live }: { manifest: Manifest; stored: Manifest; live: KubeObject | undefined },
  { edited, baseline }: { edited: Forecast; baseline: Forecast | undefined },
  planners: Planners,
  claims = new Claims(),
): Impact {
  const { name = '', namespace } = manifest.metadata;
  const fields = live ? editedFields(live, stored) : [];
  const written = withDefaults(manifest, schemaFor(manifest, planners.definitions)) as Manifest;
  const extra = live ? fieldChanges(written.spec, stored.spec, 'spec') : [];
  const evicted = new Set(edited.evicted);
  const running = (objects: readonly KubeObject[]) =>
    demandOf(
      podsIn(objects).filter((pod) => !isFinished(pod)),
      claims,
    );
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
    objects: objectChanges(edited, baseline),
    replacements,
    requests,
    demand: {
      before: running(edited.before),
      after: running([...edited.after, ...edited.before.filter(({ metadata }) => evicted.has(metadata.uid))]),
    },
    notes: [...(isServeEdit ? [SERVE_EDIT] : []), ...notesOn(edited, baseline, planners)],
  };
}
