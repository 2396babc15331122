import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnerless, labelOf } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { annotate } from '../../../plan/actions.ts';
import { type Workload, workloads } from '../api/workload.ts';
import { isLive } from '../client/pods.ts';
import { COMPONENT, ENABLED, HASH, POOL } from '../labels.ts';
import { ADMITTED, formatAdmission, holds } from '../ledger.ts';
import { stalledCause } from '../reports.ts';
import { crewOf } from '../worker/crew.ts';
import { admissionOfWorkload, configOfRevision, revisionsOf } from '../worker/revision.ts';
import { workerTemplate } from '../worker/worker-pod.ts';
import {
  type Component,
  type Fleet,
  isSkipped,
  podTarget,
  type Target,
  templateProblems,
} from './component.ts';

/** Its targets are workloads, each of which replaces its own workers once admitted. */
export const worker: Component<'worker'> = {
  name: 'worker',

  problems: (config) => templateProblems(config, () => workerTemplate(config).spec),

  fleet({ pool, workloads: all, seen }, ledger): Fleet<Target & { workload?: Workload }> {
    const targets = all.flatMap((workload) => {
      const { wanted, workers } = crewOf(workload, seen);
      const admission = admissionOfWorkload(workload, workers, ledger);
      if (!admission || (workload.spec?.isLocalGPU && wanted === 0)) return [];
      const revisionOf = revisionsOf(workload);
      const serving = workers.filter(
        (pod) => isAvailable(pod) && configOfRevision(revisionOf(pod)) === admission.hash,
      );
      return {
        object: workload,
        workload,
        config: admission.hash,
        batch: admission.batch,
        ready: serving.length >= Math.max(wanted, workers.length),
        why: stalledCause(workload.status),
        skipped: isSkipped(workload),
      };
    });
    // A restore brings them back before their workloads. Unseen, they would end the rollout and lose their configs.
    const strays = seen.list(pods, { label: COMPONENT, value: 'worker' }).flatMap((pod) => {
      const config = configOfRevision(labelOf(pod, HASH));
      const isStray =
        isOwnerless(pod) &&
        isLive(pod) &&
        !labelOf(pod, ENABLED) &&
        annotationOf(pod, POOL) === pool.metadata.name;
      return isStray && holds(ledger, config)
        ? { ...podTarget(pod, config, ledger), held: 'has no workload' }
        : [];
    });
    return {
      targets: [...targets, ...strays],
      admit: (chosen, batch) =>
        chosen
          .flatMap(({ workload }) => workload ?? [])
          .map((object) =>
            annotate(workloads, object, { [ADMITTED]: formatAdmission(ledger.target, batch) }),
          ),
    };
  },
};
