// Plays the kubelet for some pods, and keeps its own record of the GPU time that follows from what it did.
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../src/api/core-kinds.ts';
import { timestamp } from '../../src/lib/time.ts';
import { until } from './cluster.ts';

/** A template's metadata, for pods whose status is left to the script. */
export const SCRIPTED = { annotations: { 'muster.dev/simulate': 'manual' } };
/** A pod's spec, which keeps it from the scheduler until the script places it. */
export const GATED = { schedulingGates: [{ name: 'test/script' }] };

/** A pod's status in each step, given its status before. */
export function statusIn(step, { spec, status = {} }, now) {
  const at = timestamp(now);
  const startedAt = status.containerStatuses?.[0].state.running?.startedAt ?? at;
  const [phase, state] = {
    pulling: ['Pending', { waiting: { reason: 'ContainerCreating' } }],
    started: ['Running', { running: { startedAt } }],
    ready: ['Running', { running: { startedAt } }],
    crashing: ['Running', { waiting: { reason: 'CrashLoopBackOff' } }],
    succeeded: ['Succeeded', { terminated: { exitCode: 0, startedAt, finishedAt: at } }],
  }[step];
  const ready = step === 'ready';
  const restartCount = (status.containerStatuses?.[0].restartCount ?? 0) + Number(step === 'crashing');
  return {
    phase,
    startTime: status.startTime ?? at,
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: at }],
    containerStatuses: spec.containers.map(({ name }) => ({
      name,
      image: '',
      imageID: '',
      ready,
      restartCount,
      state,
    })),
  };
}

export class GpuScript {
  #bed;
  #start = Math.ceil(Date.now() / 1000) * 1000;
  #changes = new Map();

  constructor(bed) {
    this.#bed = bed;
  }

  /** Waits for that second of the script. Here time is the subject, so there is no condition to wait for. */
  at(second) {
    return sleep(Math.max(this.#start + second * 1000 - Date.now(), 0));
  }

  /** Lets the real scheduler bind a pod. */
  async place(name) {
    await this.#bed.patch(pods, name, { spec: { schedulingGates: null } });
    await until(async () => (await this.#bed.get(pods, name)).spec.nodeName);
  }

  async report(name, step) {
    const status = statusIn(step, await this.#bed.get(pods, name), Date.now());
    await this.#bed.patch(pods, name, { status }, { subresource: 'status' });
  }

  /** Notes what a workload holds from now on. */
  holds(workload, gpus) {
    this.#changes.set(workload, [...(this.#changes.get(workload) ?? []), { at: Date.now(), gpus }]);
  }

  /** GPU-seconds by cause, of one workload or of all. */
  totals(end, workload?) {
    const totals = {};
    for (const changes of workload ? [this.#changes.get(workload)] : this.#changes.values()) {
      for (const [index, { at, gpus }] of changes.entries()) {
        const seconds = ((changes[index + 1]?.at ?? end) - at) / 1000;
        for (const cause in gpus) totals[cause] = (totals[cause] ?? 0) + gpus[cause] * seconds;
      }
    }
    return totals;
  }
}
