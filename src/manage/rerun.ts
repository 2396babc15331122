// A rerun is a new job with the spec of an earlier one, which stays as the record of its own run.
import { isOfKind } from '../api/kind.ts';
import { annotationOf, type KubeObject, type Labels, LAST_APPLIED } from '../api/objects.ts';
import { summaryOf } from '../inspect/live/reported-status.ts';
import { controllerFor, type Planners } from '../inspect/planners.ts';
import { UserError } from '../lib/user-error.ts';
import { SHARED_STATE_ANNOTATIONS } from '../plan/stored-state.ts';
import type { Manifest } from '../simulate/store.ts';
import { mpiJobs } from '../workloads/mpi/api.ts';
import { versionOf } from '../workloads/mpi/observe.ts';
import { rayCronJobs } from '../workloads/ray/cron-job/api.ts';
import { metadataForJobs, readTemplate } from '../workloads/ray/cron-job/template.ts';
import { rayJobs } from '../workloads/ray/job/api.ts';
import { NAME_STEM, randomSuffix, referenceTo, stemFrom } from './names.ts';

const RERUN_OF = 'muster.dev/rerun-of';

/** They tie an object to what made it. Argo CD, for one, would prune a copy that had its label. */
const OF_THE_ORIGINAL = [
  LAST_APPLIED,
  'app.kubernetes.io/instance',
  'app.kubernetes.io/managed-by',
  'argocd.argoproj.io/',
  'kustomize.toolkit.fluxcd.io/',
  'helm.toolkit.fluxcd.io/',
  'meta.helm.sh/',
  'velero.io/',
  'ray.io/cronjob-',
  'kueue.x-k8s.io/prebuilt-workload-name',
];

function without(map: Labels | undefined, prefixes: readonly string[]): Labels {
  const isKept = ([key]: [string, string]) => !prefixes.some((prefix) => key.startsWith(prefix));
  return Object.fromEntries(Object.entries(map ?? {}).filter(isKept));
}

/** Without `jobId`, which Ray takes only once, and not suspended. */
function jobLike(workload: KubeObject): Omit<Manifest, 'metadata'> | undefined {
  const { apiVersion, kind } = workload;
  if (isOfKind(mpiJobs, workload)) {
    const { spec } = workload;
    const runPolicy = spec?.runPolicy && { ...spec.runPolicy, suspend: false };
    const version = spec?.runtime ? apiVersion : `${mpiJobs.group}/${versionOf(workload)}`;
    return { apiVersion: version, kind, spec: { ...spec, runPolicy } };
  }
  const fresh = { jobId: undefined, suspend: undefined };
  if (isOfKind(rayJobs, workload)) return { apiVersion, kind, spec: { ...workload.spec, ...fresh } };
  if (!isOfKind(rayCronJobs, workload)) return undefined;
  return {
    apiVersion,
    kind: rayJobs.kind,
    spec: { ...readTemplate(workload.spec.jobTemplate).spec, ...fresh },
  };
}

/** The job that runs a finished one again, or a RayCronJob's now. Throws for anything else. */
export function rerunOf(workload: KubeObject, planners: Planners, name?: string): Manifest {
  const [it, job] = [referenceTo(workload), jobLike(workload)];
  if (!job)
    throw new UserError(`${it} is not a job; only a RayJob, an MPIJob or a RayCronJob can be run again`);
  const isSchedule = isOfKind(rayCronJobs, workload);
  const { state, outcome } = summaryOf(workload, planners);
  if (!isSchedule && !outcome) {
    const instead =
      state === 'Suspended' ? `to start it: muster resume ${it}` : `wait for it: muster wait ${it}`;
    throw new UserError(`${it} has not ended (it is ${state}); ${instead}`);
  }
  const { metadata } = workload;
  const { stateAnnotations = [] } = controllerFor(planners, workload) ?? {};
  const stem = stemFrom(name ?? annotationOf(workload, NAME_STEM) ?? metadata.name);
  const { labels, annotations } = isSchedule
    ? metadataForJobs(workload)
    : {
        labels: without(metadata.labels, OF_THE_ORIGINAL),
        annotations: without(metadata.annotations, [
          ...OF_THE_ORIGINAL,
          ...stateAnnotations,
          ...SHARED_STATE_ANNOTATIONS,
        ]),
      };
  return {
    ...job,
    metadata: {
      name: name ?? `${stem}-${randomSuffix()}`,
      namespace: metadata.namespace,
      labels,
      annotations: { ...annotations, [NAME_STEM]: stem, [RERUN_OF]: metadata.name },
    },
  };
}
