// Swaps a real upstream operator for Muster and back, under running workloads.
import { expect, inject, onTestFinished } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { watch } from '../../src/kube/watch.ts';
import { testBed, until, untilIdle } from './cluster.ts';
import { useCrds } from './crds.ts';
import { muster } from './sandbox-commands.ts';
import { upstreamCrd } from './upstream.ts';

const PATIENCE = 90_000;

/** Calls `onPod` with each change of a pod in the bed's namespace, and with each pod's deletion. */
export function followPods(bed, onPod) {
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  const handlers = {
    listed: (all) => all.forEach((pod) => onPod(pod, false)),
    changed: (pod) => onPod(pod, false),
    deleted: (pod) => onPod(pod, true),
  };
  void watch(bed.client, pods, { namespace: bed.namespace, signal: ending.signal }, handlers);
}

export async function swapBed(family, crds) {
  await useCrds(...crds.map(upstreamCrd));
  const bed = await testBed({ operator: false });
  const [made, deleted] = [new Set(), new Set()];
  followPods(bed, ({ metadata }, isGone) => {
    made.add(metadata.uid);
    if (isGone || metadata.deletionTimestamp) deleted.add(metadata.name);
  });

  async function untilPods(count) {
    await until(
      async () => deleted.size > 0 || (await bed.list(pods)).filter(isReady).length >= count,
      PATIENCE,
    );
    await until(() => deleted.size > 0 || made.size >= count);
    expect({ made: made.size, deleted: [...deleted] }).toEqual({ made: count, deleted: [] });
  }

  /**
   * `startOld` starts the old operator and returns how to stop it. With `sharesLease`, each operator is started while
   * the other still runs. `grow(step)` asks for `each` more pods: once under Muster, and once after handing back.
   */
  async function swapAndBack({
    stopOld,
    startOld,
    sharesLease,
    pods: count,
    each = 1,
    grow,
    underMuster = async () => {},
  }) {
    await untilPods(count);
    const flags = [
      `--kubeconfig=${inject('kubeconfig')}`,
      `--controllers=${family}`,
      `--watch-namespace=${bed.namespace}`,
    ];
    const rehearsal = await muster(
      'run',
      '--dry-run',
      ...flags,
      `--leader-election-namespace=${bed.namespace}`,
    );
    expect(rehearsal, rehearsal.stdout).toMatchObject({ code: 0, stderr: '' });

    if (!sharesLease) await stopOld();
    await bed.startOperator({
      flags: { controllers: family, enableLeaderElection: true, leaderElectionNamespace: bed.namespace },
    });
    const logged = (words) => bed.log.some((line) => line.includes(`"msg":"${words}"`));
    await until(() => logged(sharesLease ? 'waiting for the Lease' : 'started'));
    await stopOld();
    await until(() => logged('started'), PATIENCE);
    await untilIdle(bed.operator);
    await untilPods(count);

    await grow(1);
    await untilPods(count + each);
    await underMuster();
    await untilIdle(bed.operator);

    if (sharesLease) startOld();
    await bed.operator.stop();
    if (!sharesLease) startOld();
    await grow(2);
    await untilPods(count + 2 * each);
  }

  return Object.assign(bed, { untilPods, swapAndBack });
}
