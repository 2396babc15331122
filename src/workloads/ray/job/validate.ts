import { isDnsSubdomain } from '../../../api/names.ts';
import { annotationOf, containersOf, type Metadata, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { problemsOf, type Validator } from '../../../common/validation.ts';
import { type Cause, invalid, oneLine } from '../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../plan/controller.ts';
import { parseCluster } from '../cluster/api/index.ts';
import { isRayAtLeast } from '../cluster/spec.ts';
import {
  clusterProblems,
  nameProblems,
  notYetSupported,
  unsupportedFields,
} from '../cluster/validate/index.ts';
import { CLUSTER_LABEL } from '../names.ts';
import {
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
  problems: readonly Problem[];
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

function checkOwnCluster(check: Validator, { metadata, spec }: JobDraft, settings: RayJobSettings): void {
  const stored = spec.rayClusterSpec;
  const cluster =
    stored && parseCluster({ metadata: clusterMetadata(metadata, spec, metadata.name), spec: stored });
  if (!cluster) return check.add('', 'is required, unless clusterSelector names a cluster');
  check.problems.push(
    ...clusterProblems(cluster, settings, check.path),
    ...unsupportedFields(cluster.spec, check.path),
  );
  if (cluster.spec.authOptions?.enableK8sTokenAuth)
    check.add('authOptions.enableK8sTokenAuth', 'is not for the cluster of a RayJob; remove it');
}

function checkSelector(check: Validator, spec: RayJobSpec, name: string): void {
  const needsOwn = 'needs a cluster of its own; use rayClusterSpec in place of clusterSelector';
  if (!isDnsSubdomain(name))
    check.add('clusterSelector', `must give a RayCluster's name under the key ${CLUSTER_LABEL}`);
  if (spec.suspend) check.add('suspend', needsOwn);
  if ((spec.backoffLimit ?? 0) > 0) check.add('backoffLimit', `a retry ${needsOwn}`);
  if (spec.submissionMode === 'SidecarMode') check.add('submissionMode', `SidecarMode ${needsOwn}`);
}

/** `check` is at the top of the manifest, since an annotation has a say too. */
function checkRequest(check: Validator, job: JobDraft, settings: RayJobSettings): void {
  const { spec } = job;
  const mode = modeNamed(spec.submissionMode);
  const ownCommand = containersOf(spec.submitterPodTemplate)[0]?.command?.length;
  const usesScript = (mode === 'K8sJobMode' && !ownCommand) || mode === 'SidecarMode';
  if (!mode) check.add('spec.submissionMode', `must be one of ${SUBMISSION_MODES.join(', ')}`);
  if ((usesScript || mode === 'HTTPMode') && !spec.entrypoint?.trim())
    check.add('spec.entrypoint', 'is required: give the command that Ray is to run');
  // Ray puts the ID into URLs of its own without escaping it, and could then not stop the job.
  if (/[/#?%]|^\.\.?$/.test(spec.jobId ?? ''))
    check.add('spec.jobId', 'may not contain /, #, ? or %, nor be "." or ".."');

  const { error: envError } = readRuntimeEnv(spec.runtimeEnvYAML);
  if (envError) check.add('spec.runtimeEnvYAML', envError);
  const { error: resourcesError } = readResources(spec.entrypointResources);
  if (resourcesError) check.add('spec.entrypointResources', resourcesError);

  if (!/^(true|false)$/i.test(annotationOf(job, EXPAND) ?? 'true'))
    check.add(`metadata.annotations.${EXPAND}`, 'must be "true" or "false"');
  const usesCli = usesScript && expandsInSubmitter(job, settings);
  const hasOldCli = spec.rayClusterSpec?.rayVersion && !isRayAtLeast(spec.rayClusterSpec, 6);
  if (usesCli && hasOldCli && Object.keys(spec.metadata ?? {}).length > 0)
    check.add('spec.metadata', `needs a rayVersion of 2.6.0 or later, or ${EXPAND}: "false"`);
}

function checkSubmitter(check: Validator, spec: RayJobSpec, settings: RayJobSettings): void {
  const { submitterPodTemplate: template, submitterConfig: config } = spec;
  const mode = modeNamed(spec.submissionMode);
  if (template && containersOf(template).length === 0)
    check.add('submitterPodTemplate.spec.containers', 'must have a container, the first to submit the job');
  check.atLeast('submitterConfig.backoffLimit', config?.backoffLimit, 0);
  const pod = template?.spec;
  if (mode === 'K8sJobMode' && pod && pod.restartPolicy !== 'Never' && pod.restartPolicy !== 'OnFailure')
    check.add('submitterPodTemplate.spec.restartPolicy', 'must be Never or OnFailure');
  if (mode !== 'SidecarMode') return;

  const restarts = 'restarting a sidecar is not yet supported; turn off the gate SidecarSubmitterRestart';
  if (settings.gates.SidecarSubmitterRestart) check.add('submissionMode', restarts, 'NotSupported');
  if (template) check.add('submitterPodTemplate', 'is not used in SidecarMode; remove it');
  if (config) check.add('submitterConfig', 'is not used in SidecarMode; remove it');
  const head = spec.rayClusterSpec?.headGroupSpec.template;
  const checkHead = check.at('rayClusterSpec.headGroupSpec.template.spec');
  if ((head?.spec?.restartPolicy || 'Never') !== 'Never')
    checkHead.add('restartPolicy', 'must be Never, or unset, in SidecarMode');
  if (containersOf(head).some(({ name }) => name === SUBMITTER_CONTAINER))
    checkHead.add('containers', `${SUBMITTER_CONTAINER} is the sidecar's name; rename that container`);
}

function checkLifecycle(check: Validator, spec: RayJobSpec, allowsUnusedTtl: boolean): void {
  const { backoffLimit = 0, ttlSecondsAfterFinished: ttl = 0 } = spec;
  check.atLeast('activeDeadlineSeconds', spec.activeDeadlineSeconds, 1);
  check.atLeast('backoffLimit', backoffLimit, 0);
  if (backoffLimit > 0 && modeNamed(spec.submissionMode) === 'InteractiveMode')
    check.add('backoffLimit', 'must be 0 in InteractiveMode, where only you can submit the job again');
  check.atLeast('ttlSecondsAfterFinished', ttl, 0);
  if (spec.shutdownAfterJobFinishes) return;
  const needsShutdown = 'needs shutdownAfterJobFinishes: true';
  if (ttl > 0 && !allowsUnusedTtl) check.add('ttlSecondsAfterFinished', needsShutdown);
  if (spec.suspend) check.add('suspend', needsShutdown);
}

function checkPolicy(check: Validator, policy: DeletionPolicy | undefined, spec: RayJobSpec): void {
  if (selectedCluster(spec) !== undefined && (policy === 'DeleteCluster' || policy === 'DeleteWorkers'))
    check.add('policy', `${policy} cannot apply to a selected cluster; use DeleteSelf or DeleteNone`);
  else if (policy === 'DeleteWorkers' && spec.rayClusterSpec?.enableInTreeAutoscaling)
    check.add('policy', 'DeleteWorkers does not work with autoscaling; use DeleteCluster');
}

/** For each condition, a policy appears once, and runs no sooner than those that delete less. */
function checkRuleOrder(check: Validator, rules: DeletionRules): void {
  const firsts = new Map<string, { index: number; policy: DeletionPolicy; on?: string; ttl: number }>();
  for (const [index, { policy, condition }] of rules.entries()) {
    const on = condition.jobStatus ?? condition.jobDeploymentStatus;
    const key = `${on} ${policy}`;
    if (firsts.has(key)) check.at(index).add('policy', `${policy} is already set for ${on}; remove one`);
    else firsts.set(key, { index, policy, on, ttl: condition.ttlSeconds ?? 0 });
  }
  const deleting = [...firsts.values()].filter(({ policy }) => policy !== 'DeleteNone');
  for (const { index, policy, on, ttl } of deleting) {
    const milder = DELETION_POLICIES.slice(0, DELETION_POLICIES.indexOf(policy));
    const later = deleting.find((rule) => rule.on === on && milder.includes(rule.policy) && rule.ttl > ttl);
    if (later)
      check.at(index).add('condition.ttlSeconds', `must be at least ${later.ttl}, that of ${later.policy}`);
  }
}

function checkDeletionRules(check: Validator, rules: DeletionRules, spec: RayJobSpec): void {
  if (spec.shutdownAfterJobFinishes)
    check.add('shutdownAfterJobFinishes', 'cannot be combined with deletionRules; remove one');
  const checkRules = check.at('deletionStrategy.deletionRules');
  for (const [index, { policy, condition }] of rules.entries()) {
    if (!condition.jobStatus === !condition.jobDeploymentStatus)
      checkRules.at(index).add('condition', 'set exactly one of jobStatus and jobDeploymentStatus');
    checkPolicy(checkRules.at(index), policy, spec);
  }
  checkRuleOrder(checkRules, rules);
}

function checkDeletionStrategy(check: Validator, spec: RayJobSpec, settings: RayJobSettings): void {
  if (!spec.deletionStrategy) return;
  if (!settings.gates.RayJobDeletionPolicy)
    check.add('deletionStrategy', 'needs the feature gate RayJobDeletionPolicy');
  const { deletionRules, onSuccess, onFailure } = spec.deletionStrategy;
  if (deletionRules ? onSuccess || onFailure : !onSuccess || !onFailure)
    return check.add('deletionStrategy', 'set either deletionRules, or both onSuccess and onFailure');
  if (deletionRules) return checkDeletionRules(check, deletionRules, spec);
  for (const [key, half] of Object.entries({ onSuccess, onFailure })) {
    const checkHalf = check.at('deletionStrategy', key);
    checkHalf.required('policy', half?.policy);
    if (half?.policy === 'DeleteNone' && spec.shutdownAfterJobFinishes)
      checkHalf.add('policy', 'DeleteNone contradicts shutdownAfterJobFinishes; remove one');
    checkPolicy(checkHalf, half?.policy, spec);
  }
}

/** What is wrong with a job, its name aside. */
export function specProblems(job: JobDraft, settings: RayJobSettings, allowsUnusedTtl = false): Problem[] {
  const { spec } = job;
  const { problems: malformed } = parseSpec(rayJobSpec, spec);
  if (malformed) return malformed;
  return problemsOf((manifest) => {
    const check = manifest.at('spec');
    const selected = selectedCluster(spec);
    if (selected === undefined) checkOwnCluster(check.at('rayClusterSpec'), job, settings);
    else checkSelector(check, spec, selected);
    checkRequest(manifest, job, settings);
    checkSubmitter(check, spec, settings);
    checkLifecycle(check, spec, allowsUnusedTtl);
    checkDeletionStrategy(check, spec, settings);
  });
}

export function validate({ job: { metadata }, spec, status, takeover, settings }: Observed): Desired {
  // Older releases of KubeRay accepted longer names, and a TTL with nothing to delete. A spec that was never edited
  // is the one that the job started with, even if `kubectl replace` has dropped the takeover's annotation.
  const hasStarted = Boolean(status.startTime);
  const wasAccepted = hasStarted && (takeover !== undefined || metadata.generation === 1);
  const problems = [
    ...(hasStarted ? [] : nameProblems(metadata.name, MAX_NAME_LENGTH)),
    ...specProblems({ metadata, spec }, settings, wasAccepted),
  ];
  const invalidFields = new Set(problems.map(({ field }) => field.split(/[.[]/)[1]));
  const isValid = (...fields: (keyof RayJobSpec)[]) => !fields.some((field) => invalidFields.has(field));
  return {
    problems,
    wantsSuspension: isValid('suspend') && spec.suspend === true,
    backoffLimit: isValid('backoffLimit') ? (spec.backoffLimit ?? 0) : 0,
    givenJobId: isValid('jobId') ? spec.jobId : undefined,
    canSelectCluster: isValid('clusterSelector'),
    canSubmit:
      isValid('entrypoint', 'entrypointResources', 'runtimeEnvYAML', 'metadata') &&
      isValid('submissionMode', 'submitterConfig', 'submitterPodTemplate'),
    canCleanUp: isValid('deletionStrategy', 'shutdownAfterJobFinishes', 'ttlSecondsAfterFinished'),
  };
}

export function causeOfProblems(problems: readonly Problem[]): Cause {
  if (problems.every(({ type }) => type === 'NotSupported')) return notYetSupported(problems);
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
