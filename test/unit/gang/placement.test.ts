import { describe, expect, test } from 'vitest';
import { isOfKind } from '../../../src/api/kind.ts';
import { coscheduling } from '../../../src/common/gang/coscheduling.ts';
import { kai } from '../../../src/common/gang/kai.ts';
import { runtimeClasses } from '../../../src/common/gang/overhead.ts';
import { gangAccess, placeGang, releaseGangs } from '../../../src/common/gang/placement.ts';
import { chosenByLabel, defaultScheduler } from '../../../src/common/gang/scheduler.ts';
import { volcano, volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { yunikorn } from '../../../src/common/gang/yunikorn.ts';
import { SECOND, timestamp } from '../../../src/lib/time.ts';
import { UserError } from '../../../src/lib/user-error.ts';

const NOW = Date.UTC(2026, 0, 1);
const podSpec = (cpu, more = {}) => ({
  containers: [{ name: 'main', resources: { requests: { cpu } } }],
  ...more,
});
const TEMPLATE = { metadata: { labels: { mine: 'yes' } }, spec: podSpec(1, { schedulerName: 'mine' }) };

const gangOf = ({ labels, annotations, ...more } = {}) => ({
  owner: { kind: 'Job', metadata: { name: 'job', namespace: 'ml', uid: 'owner', labels, annotations } },
  name: 'job',
  roles: [
    { name: 'lead', count: 1, spec: podSpec(1) },
    { name: 'work', count: 2, spec: podSpec(4) },
  ],
  ...more,
});

const groupOf = (fields = {}, metadata = {}) => ({
  apiVersion: 'scheduling.volcano.sh/v1beta1',
  kind: 'PodGroup',
  metadata: {
    name: 'job',
    creationTimestamp: timestamp(NOW),
    ownerReferences: [{ uid: 'owner' }],
    ...metadata,
  },
  ...fields,
});

function seeing(objects = [], more = {}) {
  const list = (kind) => objects.filter((object) => isOfKind(kind, object));
  const get = (kind, name) => list(kind).find(({ metadata }) => metadata.name === name);
  return { now: NOW, list, get, lookUp: get, serves: () => true, suffix: () => 'abcde', ...more };
}

const place = (scheduler, gang = {}, seen = seeing()) => placeGang(scheduler, gangOf(gang), seen);
const specUnder = (...args) => place(...args).keep[0].draft.spec;

test("Kubernetes' own scheduler changes nothing and needs nothing", () => {
  const placement = place(defaultScheduler, { queue: 'a' });
  expect(placement).toMatchObject({ keep: [], events: [], problems: [], admitted: true });
  expect(placement.template('work', TEMPLATE)).toBe(TEMPLATE);
  expect(gangAccess(defaultScheduler)).toEqual([]);
});

describe("a gang's size", () => {
  test('reserves room for a late role without waiting for it', () => {
    const roles = [...gangOf().roles, { name: 'submit', count: 1, spec: podSpec('500m'), late: true }];
    expect(specUnder(volcano, { roles })).toMatchObject({ minMember: 3, minResources: { cpu: '9500m' } });
  });

  const sandboxed = { roles: [{ name: 'work', count: 2, spec: podSpec(1, { runtimeClassName: 'kata' }) }] };

  test("includes the overhead of the pods' RuntimeClass", () => {
    const kata = {
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'kata' },
      overhead: { podFixed: { cpu: '250m' } },
    };
    expect(specUnder(volcano, sandboxed, seeing([kata])).minResources).toEqual({ cpu: '2500m' });
    expect(gangAccess(yunikorn)).toEqual([{ kind: runtimeClasses }]);
  });

  test('goes without it where it may not be read', () => {
    const lookUp = () => {
      throw new UserError('forbidden');
    };
    expect(specUnder(volcano, sandboxed, seeing([], { lookUp })).minResources).toEqual({ cpu: '2' });
  });

  test("keeps the scheduler's spelling of an equal amount", () => {
    const seen = seeing([groupOf({ spec: { minResources: { cpu: '9000m' } } })]);
    expect(specUnder(volcano, {}, seen).minResources).toEqual({ cpu: '9000m' });
  });
});

describe('Volcano', () => {
  const labels = {
    'volcano.sh/queue-name': 'research',
    'ray.io/priority-class-name': 'high',
    'volcano.sh/network-topology-mode': 'soft',
    'volcano.sh/network-topology-highest-tier-allowed': '2',
  };

  test("takes queue, priority and topology from the owner's labels, and the pods join by name", () => {
    const placement = place(volcano, { labels, aliases: { volcano: 'ray-job-pg' } });
    expect(placement.keep[0].draft).toMatchObject({
      metadata: { name: 'ray-job-pg' },
      spec: {
        queue: 'research',
        priorityClassName: 'high',
        networkTopology: { mode: 'soft', highestTierAllowed: 2 },
      },
    });
    expect(placement.template('work', TEMPLATE)).toMatchObject({
      metadata: {
        labels: { mine: 'yes', 'volcano.sh/queue-name': 'research' },
        annotations: { 'scheduling.k8s.io/group-name': 'ray-job-pg', 'volcano.sh/task-spec': 'work' },
      },
      spec: { schedulerName: 'volcano' },
    });
  });

  test.for(['volcano.sh/network-topology-mode', 'volcano.sh/network-topology-highest-tier-allowed'])(
    'names a bad %s',
    (label) => {
      expect(place(volcano, { labels: { ...labels, [label]: 'x' } })).toMatchObject({
        keep: [],
        problems: [{ field: `metadata.labels.${label}` }],
      });
    },
  );

  test('leaves a queue that the gang does not name to its webhook', () => {
    expect(place(volcano).keep[0].owns).not.toContain('spec.queue');
  });

  test('on a CRD that shows no fields loses only the newer ones, with a warning', () => {
    const placement = place(volcano, { labels }, seeing([], { serves: (_, field) => !field }));
    expect(placement.keep[0].draft.spec).toMatchObject({ minMember: 3, queue: 'research' });
    expect(placement.keep[0].draft.spec).not.toHaveProperty('networkTopology');
    expect(placement.events).toMatchObject([
      { message: expect.stringContaining('has no spec.networkTopology') },
    ]);
  });

  test("takes a sub-group's topology away again", () => {
    const part = { name: 'a', labels: { role: 'a' }, splitBy: ['instance'], size: 2, count: 1 };
    const live = (subGang) => seeing([groupOf({ spec: specUnder(volcano, { subGangs: [subGang] }) })]);
    const types = (seen) => place(volcano, { subGangs: [part] }, seen).keep.map(({ type }) => type);
    expect(types(live({ ...part, topology: { mode: 'soft' } }))).toEqual(['keep', 'patch']);
    expect(types(live(part))).toEqual(['keep']);
  });
});

describe('a gang that waits', () => {
  const pending = { metadata: { creationTimestamp: timestamp(NOW) }, spec: {}, status: { phase: 'Pending' } };
  const refused = (phase, message) =>
    groupOf({ status: { phase, conditions: [{ type: 'Unschedulable', status: 'True', message }] } });
  const waitOf = (pods, ...seen) => place(volcano, {}, seeing(...seen)).wait(pods);

  test('quotes the scheduler, in the same words whichever pod that picked', () => {
    const about = (pod) =>
      waitOf([pending], [refused('Inqueue', `not ready. Origin reason is ${pod}: no GPU`)]).cause;
    expect(about('job-1')).toMatchObject({ stuck: true, message: expect.stringContaining('no GPU') });
    expect(about('job-1')).toEqual(about('job-2'));
  });

  test('gives a silent scheduler ten seconds', () => {
    expect(waitOf([pending], [groupOf()])).toMatchObject({
      cause: { stuck: false },
      wakeAt: NOW + 10 * SECOND,
    });
    expect(waitOf([pending], [groupOf()], { now: NOW + 10 * SECOND }).cause.stuck).toBe(true);
  });

  test('is not one whose pods are placed or gated, whatever its group last said', () => {
    const pods = [{ nodeName: 'a' }, { schedulingGates: [{ name: 'kueue' }] }].map((spec) => ({
      ...pending,
      spec,
    }));
    expect(waitOf(pods, [refused('Pending', 'old news')])).toEqual({});
  });
});

describe('scheduler-plugins', () => {
  test('makes no gang of a resource that has not opted in, but still schedules it', () => {
    const placement = place(coscheduling, { optedIn: false });
    expect(placement.keep).toEqual([]);
    expect(placement.template('work', TEMPLATE)).toMatchObject({
      spec: { schedulerName: 'scheduler-plugins-scheduler' },
    });
    expect(placement.template('work', TEMPLATE).metadata.labels).toEqual({ mine: 'yes' });
  });

  test('warns of a queue, which it lacks', () => {
    expect(place(coscheduling, { queue: 'a' }).events).toMatchObject([{ reason: 'GangFieldUnsupported' }]);
  });
});

describe('YuniKorn', () => {
  const KEY = 'yunikorn.apache.org/task-groups';

  test('gets the shape of one pod of each role that has any, placement rules included', () => {
    const rules = { nodeSelector: { pool: 'a' }, topologySpreadConstraints: [{ topologyKey: 'zone' }] };
    const roles = [
      { name: 'work', count: 8, spec: podSpec(4, rules) },
      { name: 'idle', count: 0, spec: podSpec(1) },
    ];
    const placement = place(yunikorn, { roles, labels: { 'yunikorn.apache.org/app-id': 'app' } });
    const { labels, annotations } = placement.template('work', TEMPLATE).metadata;
    expect(JSON.parse(annotations[KEY])).toEqual([
      { name: 'work', minMember: 8, minResource: { cpu: '4' }, ...rules },
    ]);
    expect([labels.applicationId, annotations['yunikorn.apache.org/task-group-name']]).toEqual([
      'app',
      'work',
    ]);
    expect(placement.template('idle', TEMPLATE).metadata.annotations).not.toHaveProperty([
      'yunikorn.apache.org/task-group-name',
    ]);
    expect(placement.delegation).toEqual({ [KEY]: annotations[KEY] });
  });

  test("is given the owner's own task groups unchanged, unless they are not a list", () => {
    const own = '[ {"name": "work"} ]';
    expect(
      place(yunikorn, { annotations: { [KEY]: own } }).template('work', TEMPLATE).metadata.annotations[KEY],
    ).toBe(own);
    expect(place(yunikorn, { annotations: { [KEY]: '{' } }).problems).toMatchObject([
      { field: `metadata.annotations.${KEY}` },
    ]);
  });
});

describe('KAI', () => {
  const kaiGroup = (metadata) => groupOf({ apiVersion: 'scheduling.run.ai/v2alpha2' }, metadata);

  test('keeps the groups that it made when ours are released', () => {
    const seen = seeing([
      kaiGroup({ name: 'its-own' }),
      kaiGroup({ ...place(kai).keep[0].draft.metadata, name: 'job' }),
      groupOf(),
    ]);
    const released = (scheduler) =>
      releaseGangs(scheduler, gangOf().owner, seen).map(
        ({ kind, target }) => `${kind.group} ${target.metadata.name}`,
      );
    expect(released(kai)).toEqual(['scheduling.run.ai job']);
    expect(released(chosenByLabel('scheduler', [kai, volcano]))).toEqual([
      'scheduling.run.ai job',
      `${volcanoPodGroups.group} job`,
    ]);
  });
});
