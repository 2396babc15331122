import {
  configMaps,
  type Job,
  jobs,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import {
  annotationOf,
  controllerOf,
  ifOwnedBy,
  isOwnerless,
  isTerminating,
  type KubeObject,
  labelOf,
  type Labels,
  type Pod,
} from '../../api/objects.ts';
import { isRestoredWithoutJob } from '../../common/jobs.ts';
import { isFinished } from '../../common/pods/state.ts';
import { type Recovery, recoveryOf } from '../../common/recovery/attempts.ts';
import { historyOf } from '../../common/recovery/history.ts';
import { attemptNumberOf } from '../../common/recovery/restart.ts';
import { adopt, type Patch } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import { type MpiJob, type Version, VERSIONS } from './api.ts';
import { type Attempt, attemptOf } from './attempt.ts';
import {
  configName,
  LABELS,
  launcherName,
  OPERATOR_NAMES,
  PINNED_VERSION,
  secretName,
  workerIndex,
} from './names.ts';
import { type Desired, ownerOf } from './validate.ts';

/** Only `allPods` and `leftOver` have terminating pods, since how those exit says nothing of the job. */
export interface Children {
  allPods: readonly Pod[];
  /** In the order of their indexes, and only those that the spec wants. */
  workers: readonly Pod[];
  hasAllWorkers: boolean;
  /** To be deleted: workers beyond the count, and launchers that were restored from a backup. */
  surplus: readonly Pod[];
  /** A launcher Job has one for each of its tries. */
  launchers: readonly Pod[];
  launcherJob: Job | undefined;
  /** The pods of a deleted launcher Job that have yet to end. */
  leftOver: readonly Pod[];
  /** Has a copy of the job's stored state, since `kubectl replace` drops the job's annotations. */
  configMap: KubeObject | undefined;
}

interface Observed extends Children {
  attempt: Attempt;
  recovery: Recovery;
  seen: Seen;
}

export type Validated = Observed & Desired;

export const pinOf = ({ job, version }: Desired): Labels => ({
  [PINNED_VERSION]: `${version}@${job.metadata.uid}`,
});

/** Of a job or its ConfigMap. Undefined for one that Muster has yet to act on. */
export function pinnedVersion(object: KubeObject | undefined): Version | undefined {
  const pin = object && annotationOf(object, PINNED_VERSION);
  return VERSIONS.find((version) => pin?.startsWith(`${version}@`));
}

/**
 * The two runtimes give different contents to children of the same names, so a job must keep to one for life.
 * The version that it is read in says nothing of that where the CRD serves both.
 */
export function versionOf(job: MpiJob, seen?: Seen): Version {
  const pod = seen?.list(pods, { owner: job.metadata.uid })[0];
  const madeBy = pod && labelOf(pod, LABELS.operator);
  return (
    VERSIONS.find((version) => OPERATOR_NAMES[version] === madeBy) ??
    pinnedVersion(job) ??
    pinnedVersion(ifOwnedBy(seen?.get(configMaps, configName(job.metadata)), job.metadata)) ??
    VERSIONS.find((version) => version === job.spec?.runtime) ??
    (job.apiVersion.endsWith('/v1') ? 'v1' : 'v2beta1')
  );
}

function findChildren(desired: Desired, seen: Seen): Children {
  const { job, version, workerCount, owner } = desired;
  const launcher = launcherName(desired);
  // A Job that another operator made is in no watch until it is labelled, which a finished job's never is.
  const findJob = () => (job.status?.completionTime ? seen.get(jobs, launcher) : seen.lookUp(jobs, launcher));
  const launcherJob = version === 'v1' ? undefined : ifOwnedBy(findJob(), owner);

  const own = seen.list(pods, { owner: owner.uid });
  const ofJob = launcherJob ? seen.list(pods, { owner: launcherJob.metadata.uid }) : [];
  const launchers = [...ofJob, ...own.filter(({ metadata }) => metadata.name === launcher)];
  const staying = own.filter((pod) => !isTerminating(pod));
  const indexed = staying
    .map((pod) => ({ pod, index: workerIndex(desired, pod) ?? -1 }))
    .filter(({ index }) => index >= 0)
    .sort((a, b) => a.index - b.index);
  const workers = indexed.filter(({ index }) => index < workerCount).map(({ pod }) => pod);
  // Only a restored Job's pod is the job's own with this label.
  const restored = staying.filter((pod) => labelOf(pod, LABELS.role) === 'launcher');
  const isLeftOver = (pod: Pod) => {
    const { kind, name, uid } = controllerOf(pod) ?? {};
    return kind === jobs.kind && name === launcher && uid !== launcherJob?.metadata.uid && !isFinished(pod);
  };
  return {
    allPods: [...own, ...ofJob],
    workers,
    hasAllWorkers: workers.length === workerCount,
    surplus: [...indexed.slice(workers.length).map(({ pod }) => pod), ...restored],
    launchers: launchers.filter((pod) => !isTerminating(pod)),
    launcherJob,
    leftOver: seen.list(pods, { label: LABELS.job, value: desired.name }).filter(isLeftOver),
    configMap: ifOwnedBy(seen.get(configMaps, configName(desired)), owner),
  };
}

export function observe(desired: Desired, seen: Seen): Observed {
  const children = findChildren(desired, seen);
  const { job, settings } = desired;
  const asked = recoveryOf(job, historyOf(job, children.configMap), settings.recovery);
  // Kubernetes does not restart a launcher that was made for Muster to restart, whatever the job asks for by now.
  const launcher = children.launcherJob?.spec?.template ?? children.launchers[0] ?? {};
  const recovery = { ...asked, isOn: asked.isOn || attemptNumberOf(launcher) !== undefined };
  return { ...children, attempt: attemptOf({ ...desired, ...children }, seen.now), recovery, seen };
}

/** What a restore, or a delete with --cascade=orphan, left of an earlier job of this name. */
export function orphans(job: MpiJob, seen: Seen): Patch[] {
  const { metadata } = job;
  const version = versionOf(job, seen);
  const owner = ownerOf(job, version);
  const launcher = launcherName(metadata);
  const named = (kind: Kind, name: string, child = seen.get(kind, name)) =>
    adopt(kind, child && labelOf(child, 'app') === metadata.name ? [child] : [], owner);

  const launcherJob = seen.get(jobs, launcher);
  const isOurs = (pod: Pod) =>
    labelOf(pod, LABELS.operator) === OPERATOR_NAMES[version] &&
    (pod.metadata.name === launcher ||
      workerIndex(metadata, pod) !== undefined ||
      (labelOf(pod, LABELS.role) === 'launcher' && isRestoredWithoutJob(pod, launcherJob)));
  const ownerless = seen.list(pods, { label: LABELS.job, value: metadata.name }).filter(isOwnerless);

  const found = [
    ...adopt(pods, ownerless.filter(isOurs), owner),
    ...named(configMaps, configName(metadata)),
    ...(version === 'v1'
      ? [serviceAccounts, roles, roleBindings].flatMap((kind) => named(kind, launcher))
      : [...named(jobs, launcher), ...named(services, metadata.name)]),
  ];
  if (version === 'v1' || found.length === 0) return found;
  // Secrets are not watched, so this one is read only where there are other orphans.
  return [...named(secrets, secretName(metadata), seen.lookUp(secrets, secretName(metadata))), ...found];
}
