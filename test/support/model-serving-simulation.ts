import { findCondition } from '../../src/api/conditions.ts';
import { pods } from '../../src/api/core-kinds.ts';
import { isTerminating } from '../../src/api/objects.ts';
import { BUILT_IN_SCHEDULERS } from '../../src/common/gang/built-in.ts';
import { volcanoPodGroups } from '../../src/common/gang/volcano.ts';
import { timestamp } from '../../src/lib/time.ts';
import { healthyStatus } from '../../src/simulate/assumed-health.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { modelServingDefinition, modelServings } from '../../src/workloads/model-serving/api.ts';
import { modelServingController } from '../../src/workloads/model-serving/controller.ts';
import { imageOf, labelOf, modelServing, namesOf, uidsOf } from './model-serving.ts';

/** One ModelServing in memory. Its pods turn ready at once, except on an image whose name starts with `bad`. */
export class ServingSimulation extends Simulation {
  /** While true, new pods stay Pending. */
  startsSlowly = false;
  /** While true, new pods outlast their deletion until `finishDeletions`. */
  stopsSlowly = false;

  constructor(assumptions = {}) {
    super({
      controllers: [modelServingController(BUILT_IN_SCHEDULERS)],
      definitions: [modelServingDefinition],
      ...assumptions,
    });
    this.assume.starts ??= (pod) => {
      if (this.stopsSlowly) this.store.patch(pod, { metadata: { finalizers: ['test/kubelet'] } });
      return !this.startsSlowly && !imageOf(pod).startsWith('bad');
    };
  }

  /** Applies `modelServing(spec)` a second later, and settles. */
  serve(spec = {}) {
    this.now += 1000;
    this.apply(modelServing(spec));
    this.settle();
    return this;
  }

  get serving() {
    return this.store.list(modelServings)[0];
  }
  get status() {
    return this.serving.status;
  }
  get cause() {
    return this.causeOf(this.serving);
  }
  get pods() {
    return this.store.list(pods);
  }
  /** The image of each group's first pod, by the group's ordinal. */
  get images() {
    const ordinalOf = (pod) => labelOf(pod, 'group-name').split('-').at(-1);
    return Object.fromEntries(this.pods.toReversed().map((pod) => [ordinalOf(pod), imageOf(pod)]));
  }

  names = (kind = pods) => namesOf(this.store.list(kind));
  pod = (name) => this.store.get(pods, name, 'default');
  podGroup = (name) => this.store.get(volcanoPodGroups, name, 'default');
  condition = (type) => findCondition(this.status.conditions, type);
  messages = (reason) => this.events.filter((event) => event.reason === reason).map(({ message }) => message);

  /** Runs `change`, settles, and returns the names of the objects that it cost, whether or not they came back. */
  lostBy(change, kind = pods) {
    const before = uidsOf(this.store.list(kind));
    change();
    this.settle();
    const after = uidsOf(this.store.list(kind).filter((object) => !isTerminating(object)));
    return Object.keys(before)
      .filter((name) => before[name] !== after[name])
      .sort();
  }

  start(name) {
    this.store.patch(this.pod(name), { status: healthyStatus(this.pod(name), this.now) });
  }

  makeUnready(name, status = {}) {
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(this.now) }];
    this.store.patch(this.pod(name), { status: { conditions, ...status } });
  }

  /** A container exits with code 3, and the kubelet waits to restart it. */
  crash(name, statuses = 'containerStatuses') {
    const status = {
      name: 'main',
      ready: false,
      restartCount: 1,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { exitCode: 3, finishedAt: timestamp(this.now) } },
    };
    this.makeUnready(name, { [statuses]: [status] });
  }

  finishDeletions(all = this.pods) {
    for (const pod of all.filter(isTerminating)) this.store.patch(pod, { metadata: { finalizers: null } });
  }
}

export const served = (spec = {}, assumptions = {}) => new ServingSimulation(assumptions).serve(spec);
