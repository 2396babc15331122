// Fault plans in which a user or a tool applies a workload again: over itself, over its orphans, or from a backup.
import { isTrue } from '../../src/api/conditions.ts';
import { compareText, controllerOf } from '../../src/api/objects.ts';
import { isFinished } from '../../src/common/pods/state.ts';
import { pathOf } from '../../src/kube/client.ts';
import { hasStatus } from '../../src/kube/errors.ts';
import { isCustom, kindOfObject } from './mirror.ts';
import { without } from './state.ts';

const unless = (status) => (error) => (hasStatus(error, status) ? undefined : Promise.reject(error));
const isLastStage = ({ stage, scenario }) => stage.index === scenario.stages.length - 1;
const isOurs = (field) => /^(muster\.dev|tensor-fusion\.ai)\//.test(field);

/** The user's own file: what they first wrote in its metadata, and the spec as they have since edited it. */
const manifestOf = (world, { apiVersion, kind, spec, metadata: { name, namespace } }) => ({
  apiVersion,
  kind,
  metadata: { ...world.applied.get(`${kind} ${name}`), namespace },
  spec,
});

const appliedIn = (world) =>
  world.objects.filter(
    (object) => isCustom(object) && world.applied.has(`${object.kind} ${object.metadata.name}`),
  );

/** What the user applied, and all that it owns, directly or not. */
function familyIn(world) {
  const family = appliedIn(world);
  for (const { metadata } of family)
    family.push(...world.objects.filter((object) => controllerOf(object)?.uid === metadata.uid));
  return family;
}

/** Muster's annotations on a resource tell its history, which need not come back. How it goes on must be the same. */
function withoutHistory(object) {
  if (!isCustom(object)) return object;
  const annotations = without(object.metadata.annotations ?? {}, isOurs);
  // A job that has ended has nothing left to stop, and does not ask for its finalizer again.
  const finalizers = object.metadata.annotations?.['muster.dev/final-status']
    ? undefined
    : object.metadata.finalizers;
  return without({ ...object, metadata: { ...object.metadata, annotations, finalizers } }, () => false);
}

async function replace(run) {
  const { world } = run;
  for (const object of appliedIn(world)) {
    const kind = kindOfObject(object);
    const put = async () => {
      const live = await world.client.json({ path: pathOf(kind, object.metadata) });
      const manifest = manifestOf(world, live);
      manifest.metadata.resourceVersion = live.metadata.resourceVersion;
      return world.client.json({
        method: 'PUT',
        path: pathOf(kind, live.metadata),
        body: JSON.stringify(manifest),
      });
    };
    await run.until('the replacement', () => put().catch(unless(409)));
    run.strike('kubectl replace');
  }
  world.changedAt = performance.now();
}

/** As `kubectl replace` does, which drops annotations and finalizers: during each stage's first action, and after the stage. */
export const replaced = () => ({
  name: 'kubectl replace',
  isDue: (_, index, stages) => index < stages.length - 1,
  comparable: withoutHistory,
  // As docs/backup.md says, a GPU client may come back with the old config and be evicted again.
  mayRepeat: (what, index, stages) =>
    stages[index].evictsClients && (what === 'Pod' || what === 'TensorFusionConnection'),
  async onWrite(run, { series, ordinal }) {
    if (series === 'actions' && ordinal === 1 && !isLastStage(run)) await run.meanwhile(replace(run));
  },
  async afterSettling(run) {
    if (isLastStage(run)) return;
    await replace(run);
    await run.settle();
  },
});

/** What must not be made a second time when it is there to be adopted. */
const isWork = (object) =>
  ['Pod', 'Job', 'RayCluster', 'RayJob'].includes(object.kind) && controllerOf(object)?.kind !== 'Job';

/**
 * After each stage `disrupt(run)` leaves objects without an owner, and returns them. They must all be adopted, with
 * nothing made beside them, and the scenario goes on. A status counts from the resource's creation, so it is not compared.
 */
function adopting(
  name,
  disrupt,
  { skips = (_stage) => false, mayReplace = (_life, _object) => false, comparable = (object) => object },
) {
  return {
    name,
    isDue: (_, index, stages) => index < stages.length - 1 && !skips(stages[index]),
    comparable(object) {
      const kept = comparable(withoutHistory(object));
      return kept && (isCustom(kept) || kept.kind === 'Job') ? { ...kept, status: undefined } : kept;
    },
    async afterSettling(run) {
      const { world, scenario, stage } = run;
      if (isLastStage(run) || skips(scenario.stages[stage.index])) return;
      const { made } = world;
      world.budget = undefined;
      const left = await disrupt(run);
      run.strike(name);
      world.changedAt = performance.now();
      await run.settle(scenario.stages[stage.index].doneAfresh);
      const mustStay = (object) => isWork(object) && !mayReplace(scenario, object);
      const now = familyIn(world).filter(mustStay);
      const lacking = (some, others) =>
        some.filter(({ metadata }) => !others.some((other) => other.metadata.uid === metadata.uid));
      const names = (objects) => objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(', ');
      const [lost, added] = [lacking(left.filter(mustStay), now), lacking(now, left)];
      if (lost.length + added.length > 0)
        throw new Error(`not adopted: [${names(lost)}]; made anew: [${names(added)}]`);
      if (world.made.RayCluster) throw new Error('a second cluster was made');
      world.made = made;
    },
  };
}

const isGone = (world, objects) => () =>
  objects.every(({ metadata }) => !world.objects.some((object) => object.metadata.uid === metadata.uid));

async function orphanAndApply(run) {
  const { world } = run;
  const applied = appliedIn(world);
  const children = familyIn(world).filter((object) => !applied.includes(object));
  world.made = {};
  for (const object of applied)
    await world.client.delete(kindOfObject(object), object.metadata, { propagationPolicy: 'Orphan' });
  await run.until('the deletion to end', isGone(world, applied));
  for (const object of applied)
    children.push(await world.client.create(kindOfObject(object), manifestOf(world, object)));
  return children;
}

/** `kubectl delete --cascade=orphan`, and the manifest again. Not once a job has ended, which that would rightly run again. */
export const orphaned = () =>
  adopting('orphaned and applied again', orphanAndApply, { skips: ({ endsJob }) => endsJob });

/** These come first in a restore, and the rest by the names of their resources. */
const FIRST = ['ServiceAccount', 'Secret', 'ConfigMap', 'Pod', 'Service'];
const rankOf = (object) =>
  FIRST.includes(object.kind) ? `${FIRST.indexOf(object.kind)}` : kindOfObject(object).plural;

/** A restore leaves these out. */
const hasEnded = (object) =>
  object.kind === 'Pod'
    ? isFinished(object)
    : object.kind === 'Job' && isTrue(object.status?.conditions, 'Complete');

function asRestored({ status: _, metadata, ...rest }, restore) {
  const { name, namespace, annotations, finalizers } = metadata;
  const labels = {
    ...metadata.labels,
    'velero.io/backup-name': 'nightly',
    'velero.io/restore-name': restore,
  };
  const object = structuredClone({ ...rest, metadata: { name, namespace, labels, annotations, finalizers } });
  const { kind, spec } = object;
  if (kind === 'Pod') delete spec.nodeName;
  if (kind === 'Service' && spec.clusterIP !== 'None')
    object.spec = without(spec, (field) => field.startsWith('clusterIP'));
  return kind === 'Job' ? without(object, (field) => field.endsWith('controller-uid')) : object;
}

/** All is lost while no operator runs. The restore then goes on under the eyes of a new one. */
async function loseAndRestore(run) {
  const { world, stage } = run;
  const { client } = world;
  const backup = familyIn(world);
  await run.operator.stop();
  for (const object of backup) {
    const kind = kindOfObject(object);
    const lingering = await client.delete(kind, object.metadata, { gracePeriodSeconds: 0 });
    if (!lingering?.metadata.finalizers) continue;
    await client.patch(kind, object.metadata, { metadata: { finalizers: null } }).catch(unless(404));
  }
  await run.until('everything to be lost', isGone(world, backup));
  world.made = {};
  await run.startOperator();

  const restored = [];
  const wanted = backup.filter((object) => !hasEnded(object));
  for (const object of wanted.toSorted((a, b) => compareText(rankOf(a), rankOf(b)))) {
    // What the operator has made in the meantime is skipped.
    const copy = await client
      .create(kindOfObject(object), asRestored(object, `restore-${stage.index}`))
      .catch(unless(409));
    if (copy && controllerOf(object)?.kind !== 'Job') restored.push(copy);
  }
  return restored;
}

/** As Velero does it: new UIDs, no status, no owner references, and labels that name the restore. */
export const restoredFromBackup = () =>
  adopting('restored from a backup', loseAndRestore, {
    mayReplace: (scenario, object) => object.kind === 'Pod' && scenario.isPinned?.(object),
    comparable: (object) =>
      hasEnded(object) ? undefined : without(object, (field) => /^(velero\.io\/|generateName$)/.test(field)),
  });
