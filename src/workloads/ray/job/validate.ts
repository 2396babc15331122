import { isDnsSubdomain } from '../../../api/names.ts';
import { annotationOf, containersOf, type Metadata, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { checkRecovery, DISRUPTION_RETRIES, settingOf } from '../../../common/recovery/settings.ts';
import { problemsOf, type Validation, type Validator } from '../../../common/validation.ts';
import { type Cause, invalid, oneLine } from '../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../plan/controller.ts';
import { parseCluster } from '../cluster/api/index.ts';
import { isRayAtLeast } from '../cluster/spec.ts';
import { clusterProblems, nameProblems } from '../cluster/validate/index.ts';
import { CLUSTER_LABEL } from '../names.ts';
import {
  canRestart,
  DELETION_POLICIES,
  type DeletionPolicy,
  modeNamed,
  type RayJobSpec,
  rayJobSpec,
  selectedCluster,
  SUBMISSION_MODES,
} from './api.ts';
import { readResources, readRuntimeEnv } from './jobs-api.ts';
import { clusterMetadata, EXPAND, MAX_NAME_LENGTH, type Named, SUBMITTER_CONTAINER } from './names.ts';
import type { Observed, RayJobSettings } from './observe.ts';

/** A RayJob, or the one that a RayCronJob would create. */
type JobDraft = { metadata: Named; spec: RayJobSpec };
type DeletionRules = NonNullable<NonNullable<RayJobSpec['deletionStrategy']>['deletionRules']>;

/** An invalid edit does not stop a job that has started: it goes on with the fields that are still valid. */
export interface Desired {
  isValid: boolean;
  wantsSuspension: boolean;
  backoffLimit: number;
  givenJobId: string | undefined;
  canSelectCluster: boolean;
  canSubmit: boolean;
  canCleanUp: boolean;
}

export function expandsInSubmitter(job: { metadata: Metadata }, settings: RayJobSettings): boolean {
  const choice = annotationOf(job, EXPAND)?.toLowerCase();
  return choice === undefined ? settings.expandsInSubmitter : choice === 'true';
}

function checkOwnCluster(v: Validator, { metadata, spec }: JobDraft, settings: RayJobSettings): void {
  const stored = spec.rayClusterSpec;
  const cluster =
    stored && parseCluster({ metadata: clusterMetadata(metadata, spec, metadata.name), spec: stored });
  if (!cluster) return v.add('', 'is required, unless clusterSelector names a cluster');
  v.problems.push(...clusterProblems(cluster, settings, v.path));
  if (cluster.spec.authOptions?.enableK8sTokenAuth)
    v.add('authOptions.enableK8sTokenAuth', 'is not for the cluster of a RayJob; remove it');
}

function checkSelector(v: Validator, spec: RayJobSpec, name: string): void {
  const needsOwn = 'needs a cluster of its own; use rayClusterSpec in place of clusterSelector';
  if (!isDnsSubdomain(name))
    v.add('clusterSelector', `must give a RayCluster's name under the key ${CLUSTER_LABEL}`);
  if (spec.suspend) v.add('suspend', needsOwn);
  if ((spec.backoffLimit ?? 0) > 0) v.add('backoffLimit', `a retry ${needsOwn}`);
  if (spec.submissionMode === 'SidecarMode') v.add('submissionMode', `SidecarMode ${needsOwn}`);
}

/** `v` is at the top of the manifest, since an annotation is checked too. */
function checkRequest(v: Validator, job: JobDraft, settings: RayJobSettings): void {
  const { spec } = job;
  const mode = modeNamed(spec.submissionMode);
  const ownCommand = containersOf(spec.submitterPodTemplate)[0]?.command?.length;
  const usesScript = (mode === 'K8sJobMode' && !ownCommand) || mode === 'SidecarMode';
  if (!mode) v.add('spec.submissionMode', `must be one of ${SUBMISSION_MODES.join(', ')}`);
  if ((usesScript || mode === 'HTTPMode') && !spec.entrypoint?.trim())
    v.add('spec.entrypoint', 'is required: give the command that Ray is to run');
  // Ray puts the ID into URLs of its own without escaping it, and could then not stop the job.
  if (/[/#?%]|^\.\.?$/.test(spec.jobId ?? ''))
    v.add('spec.jobId', 'may not contain /, #, ? or %, nor be "." or ".."');

  const { error: envError } = readRuntimeEnv(spec.runtimeEnvYAML);
  if (envError) v.add('spec.runtimeEnvYAML', envError);
  const { error: resourcesError } = readResources(spec.entrypointResources);
  if (resourcesError) v.add('spec.entrypointResources', resourcesError);

  if (!/^(true|false)$/i.test(annotationOf(job, EXPAND) ?? 'true'))
    v.add(`metadata.annotations.${EXPAND}`, 'must be "true" or "false"');
  const usesCli = usesScript && expandsInSubmitter(job, settings);
  const hasOldCli = spec.rayClusterSpec?.rayVersion && !isRayAtLeast(spec.rayClusterSpec, 6);
  if (usesCli && hasOldCli && Object.keys(spec.metadata ?? {}).length > 0)
    v.add('spec.metadata', `needs a rayVersion of 2.6.0 or later, or ${EXPAND}: "false"`);
}

function checkSubmitter(v: Validator, spec: RayJobSpec, settings: RayJobSettings): void {
  const { submitterPodTemplate: template, submitterConfig: config } = spec;
  const mode = modeNamed(spec.submissionMode);
  if (template && containersOf(template).length === 0)
    v.add('submitterPodTemplate.spec.containers', 'must have a container, the first to submit the job');
  v.atLeast('submitterConfig.backoffLimit', config?.backoffLimit, 0);
  const pod = template?.spec;
  if (mode === 'K8sJobMode' && pod && pod.restartPolicy !== 'Never' && pod.restartPolicy !== 'OnFailure')
    v.add('submitterPodTemplate.spec.restartPolicy', 'must be Never or OnFailure');
  if (mode !== 'SidecarMode') return;

  if (template) v.add('submitterPodTemplate', 'is not used in SidecarMode; remove it');
  if (config && !settings.gates.SidecarSubmitterRestart)
    v.add('submitterConfig', 'needs the feature gate SidecarSubmitterRestart in SidecarMode; remove it');
  const head = spec.rayClusterSpec?.headGroupSpec.template;
  const atHead = v.at('rayClusterSpec.headGroupSpec.template.spec');
  if ((head?.spec?.restartPolicy || 'Never') !== 'Never')
    atHead.add('restartPolicy', 'must be Never, or unset, in SidecarMode');
  if (containersOf(head).some(({ name }) => name === SUBMITTER_CONTAINER))
    atHead.add('containers', `${SUBMITTER_CONTAINER} is the sidecar's name; rename that container`);
}

function checkLifecycle(v: Validator, spec: RayJobSpec, allowsUnusedTtl: boolean): void {
  const { backoffLimit = 0, ttlSecondsAfterFinished: ttl = 0 } = spec;
  v.atLeast('activeDeadlineSeconds', spec.activeDeadlineSeconds, 1);
  v.atLeast('backoffLimit', backoffLimit, 0);
  if (backoffLimit > 0 && modeNamed(spec.submissionMode) === 'InteractiveMode')
    v.add('backoffLimit', 'must be 0 in InteractiveMode, where only you can submit the job again');
  v.atLeast('ttlSecondsAfterFinished', ttl, 0);
  if (spec.shutdownAfterJobFinishes) return;
  const needsShutdown = 'needs shutdownAfterJobFinishes: true';
  if (ttl > 0 && !allowsUnusedTtl) v.add('ttlSecondsAfterFinished', needsShutdown);
  if (spec.suspend) v.add('suspend', needsShutdown);
}

function checkPolicy(v: Validator, policy: DeletionPolicy | undefined, spec: RayJobSpec): void {
  if (selectedCluster(spec) !== undefined && (policy === 'DeleteCluster' || policy === 'DeleteWorkers'))
    v.add('policy', `${policy} cannot apply to a selected cluster; use DeleteSelf or DeleteNone`);
  else if (policy === 'DeleteWorkers' && spec.rayClusterSpec?.enableInTreeAutoscaling)
    v.add('policy', 'DeleteWorkers does not work with autoscaling; use DeleteCluster');
}

/** For each condition, a policy appears once, and runs no sooner than those that delete less. */
function checkRuleOrder(v: Validator, rules: DeletionRules): void {
  const firsts = new Map<string, { index: number; policy: DeletionPolicy; on?: string; ttl: number }>();
  for (const [index, { policy, condition }] of rules.entries()) {
    const on = condition.jobStatus ?? condition.jobDeploymentStatus;
    const key = `${on} ${policy}`;
    if (firsts.has(key)) v.at(index).add('policy', `${policy} is already set for ${on}; remove one`);
    else firsts.set(key, { index, policy, on, ttl: condition.ttlSeconds ?? 0 });
  }
  const deleting = [...firsts.values()].filter(({ policy }) => policy !== 'DeleteNone');
  for (const { index, policy, on, ttl } of deleting) {
    const milder = DELETION_POLICIES.slice(0, DELETION_POLICIES.indexOf(policy));
    const later = deleting.find((rule) => rule.on === on && milder.includes(rule.policy) && rule.ttl > ttl);
    if (later)
      v.at(index).add('condition.ttlSeconds', `must be at least ${later.ttl}, that of ${later.policy}`);
  }
}

function checkDeletionRules(v: Validator, rules: DeletionRules, spec: RayJobSpec): void {
  if (spec.shutdownAfterJobFinishes)
    v.add('shutdownAfterJobFinishes', 'cannot be combined with deletionRules; remove one');
  const atRules = v.at('deletionStrategy.deletionRules');
  for (const [index, { policy, condition }] of rules.entries()) {
    if (!condition.jobStatus === !condition.jobDeploymentStatus)
      atRules.at(index).add('condition', 'set exactly one of jobStatus and jobDeploymentStatus');
    checkPolicy(atRules.at(index), policy, spec);
  }
  checkRuleOrder(atRules, rules);
}

function checkDeletionStrategy(v: Validator, spec: RayJobSpec, settings: RayJobSettings): void {
  if (!spec.deletionStrategy) return;
  if (!settings.gates.RayJobDeletionPolicy)
    v.add('deletionStrategy', 'needs the feature gate RayJobDeletionPolicy');
  const { deletionRules, onSuccess, onFailure } = spec.deletionStrategy;
  if (deletionRules ? onSuccess || onFailure : !onSuccess || !onFailure)
    return v.add('deletionStrategy', 'set either deletionRules, or both onSuccess and onFailure');
  if (deletionRules) return checkDeletionRules(v, deletionRules, spec);
  for (const [key, half] of Object.entries({ onSuccess, onFailure })) {
    const atHalf = v.at('deletionStrategy', key);
    atHalf.required('policy', half?.policy);
    if (half?.policy === 'DeleteNone' && spec.shutdownAfterJobFinishes)
      atHalf.add('policy', 'DeleteNone contradicts shutdownAfterJobFinishes; remove one');
    checkPolicy(atHalf, half?.policy, spec);
  }
}

/** What is wrong with a job, its name aside. */
export function specProblems(job: JobDraft, settings: RayJobSettings, allowsUnusedTtl = false): Problem[] {
  const { spec } = job;
  const { problems: malformed } = parseSpec(rayJobSpec, spec);
  if (malformed) return malformed;
  return problemsOf((manifest) => {
    const v = manifest.at('spec');
    const selected = selectedCluster(spec);
    if (selected === undefined) checkOwnCluster(v.at('rayClusterSpec'), job, settings);
    else checkSelector(v, spec, selected);
    checkRequest(manifest, job, settings);
    checkRecovery(manifest, job);
    if (settingOf(job, DISRUPTION_RETRIES) && !canRestart(spec)) {
      const message =
        'must be "0" with clusterSelector or in InteractiveMode, where Muster cannot run the job again';
      manifest.add(`metadata.annotations.${DISRUPTION_RETRIES}`, message);
    }
    checkSubmitter(v, spec, settings);
    checkLifecycle(v, spec, allowsUnusedTtl);
    checkDeletionStrategy(v, spec, settings);
  });
}

export function validate({ job: { metadata }, spec, status, takeover, settings }: Observed) {
  // Older releases of KubeRay accepted longer names, and a TTL with nothing to delete. A spec that was never edited
  // is the one that the job started with, even if `kubectl replace` has dropped the takeover's annotation.
  const hasStarted = Boolean(status.startTime);
  const wasAccepted = hasStarted && (takeover !== undefined || metadata.generation === 1);
  const problems = [
    ...(hasStarted ? [] : nameProblems(metadata.name, MAX_NAME_LENGTH)),
    ...specProblems({ metadata, spec }, settings, wasAccepted),
  ];
  const invalidFields = new Set(problems.map(({ field }) => field.split(/[.[]/)[1]));
  const areValid = (...fields: (keyof RayJobSpec)[]) => !fields.some((field) => invalidFields.has(field));
  const desired: Desired = {
    isValid: problems.length === 0,
    wantsSuspension: areValid('suspend') && spec.suspend === true,
    backoffLimit: areValid('backoffLimit') ? (spec.backoffLimit ?? 0) : 0,
    givenJobId: areValid('jobId') ? spec.jobId : undefined,
    canSelectCluster: areValid('clusterSelector'),
    canSubmit:
      areValid('entrypoint', 'entrypointResources', 'runtimeEnvYAML', 'metadata') &&
      areValid('submissionMode', 'submitterConfig', 'submitterPodTemplate'),
    canCleanUp: areValid('deletionStrategy', 'shutdownAfterJobFinishes', 'ttlSecondsAfterFinished'),
  };
  return {
    desired,
    cause: desired.isValid ? undefined : causeOfProblems(problems),
  } satisfies Validation<Desired>;
}

export function causeOfProblems(problems: readonly Problem[]): Cause {
  const isMetadata = problems[0]?.field.startsWith('metadata.');
  return invalid(isMetadata ? 'InvalidRayJobMetadata' : 'InvalidRayJobSpec', problems);
}

/** A path without a scheme works only if the submitter has the files, as one from the user's own template may. */
export function localPathWarnings(spec: RayJobSpec, at = 'spec'): Event[] {
  const mode = modeNamed(spec.submissionMode);
  if (mode === 'InteractiveMode' || (mode === 'K8sJobMode' && spec.submitterPodTemplate)) return [];
  const env = readRuntimeEnv(spec.runtimeEnvYAML).value ?? {};
  const outcome =
    mode === 'HTTPMode'
      ? 'which Ray refuses in HTTPMode'
      : "which is looked for in the head's image and not on your machine";
  return ['working_dir', 'py_modules'].flatMap((key) => {
    const path = [env[key]].flat().find((each) => typeof each === 'string' && /^(?!\w+:\/\/|\$)./.test(each));
    if (typeof path !== 'string') return [];
    const message = `${at}.runtimeEnvYAML: ${key} has the local path ${JSON.stringify(path)}, ${outcome}; give the URI of a zip file, such as https://… or s3://…`;
    return [warningEvent('LocalPathInRuntimeEnv', oneLine(message))];
  });
}
