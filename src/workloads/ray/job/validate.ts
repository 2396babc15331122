import { isDnsSubdomain } from '../../../api/names.ts';
import { annotationOf, type Metadata, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { type Cause, invalid } from '../../../plan/cause.ts';
import { containersOf, isRayAtLeast } from '../cluster/groups.ts';
import { notYetSupported, unsupportedFields } from '../cluster/not-yet.ts';
import { problem } from '../cluster/validate-groups.ts';
import { clusterProblems, nameProblems } from '../cluster/validate.ts';
import { CLUSTER_LABEL } from '../labels.ts';
import { type RayJob, type RayJobSpec, rayJobSpec, SUBMISSION_MODES } from './api.ts';
import { blueprintOf, clusterMetadata, MAX_NAME_LENGTH, modeNamed, selectedCluster } from './blueprint.ts';
import { EXPAND } from './names.ts';
import type { RayJobSettings } from './observe.ts';
import { expandsInSubmitter, readResources, readRuntimeEnv } from './request.ts';
import { SUBMITTER_CONTAINER } from './submitter-state.ts';
import { takenOverAt } from './takeover.ts';
import { deletionProblems } from './validate-deletion.ts';

const CLUSTER = 'spec.rayClusterSpec';
const NOT_YET = 'is not yet supported';
const TTL_WITHOUT_SHUTDOWN = problem('spec.ttlSecondsAfterFinished', 'needs shutdownAfterJobFinishes: true');

/** A RayJob, or the one that a RayCronJob would create. */
interface Subject {
  metadata: Metadata & { name: string };
  spec: RayJobSpec;
}

function* requestProblems(job: Subject, settings: RayJobSettings): Iterable<Problem> {
  const { spec } = job;
  const mode = modeNamed(spec.submissionMode);
  const ownCommand = mode === 'K8sJobMode' && containersOf(spec.submitterPodTemplate)[0]?.command?.length;
  const scripted = (mode === 'K8sJobMode' && !ownCommand) || mode === 'SidecarMode';
  if (!mode) yield problem('spec.submissionMode', `must be one of ${SUBMISSION_MODES.join(', ')}`);
  if ((scripted || mode === 'HTTPMode') && !spec.entrypoint?.trim())
    yield problem('spec.entrypoint', 'is required: give the command that Ray is to run');
  // Ray puts the ID into URLs of its own without escaping it, and could then not stop the job.
  if (/[/#?%]|^\.\.?$/.test(spec.jobId ?? ''))
    yield problem('spec.jobId', 'may not contain /, #, ? or %, nor be "." or ".."');

  const { error: envError } = readRuntimeEnv(spec.runtimeEnvYAML);
  if (envError) yield problem('spec.runtimeEnvYAML', envError);
  const { error: resourcesError } = readResources(spec.entrypointResources);
  if (resourcesError) yield problem('spec.entrypointResources', resourcesError);

  if (!/^(true|false)$/i.test(annotationOf(job, EXPAND) ?? 'true'))
    yield problem(`metadata.annotations.${EXPAND}`, 'must be "true" or "false"');
  const hasOldCli = spec.rayClusterSpec?.rayVersion && !isRayAtLeast(spec.rayClusterSpec, 6);
  if (
    scripted &&
    hasOldCli &&
    expandsInSubmitter(job, settings) &&
    Object.keys(spec.metadata ?? {}).length > 0
  )
    yield problem('spec.metadata', `needs a rayVersion of 2.6.0 or later, or ${EXPAND}: "false"`);
}

function* submitterProblems(spec: RayJobSpec, settings: RayJobSettings): Iterable<Problem> {
  const { submitterPodTemplate: template, submitterConfig: config } = spec;
  if (template && containersOf(template).length === 0)
    yield problem(
      'spec.submitterPodTemplate.spec.containers',
      'must have a container, the first to submit the job',
    );
  if ((config?.backoffLimit ?? 0) < 0)
    yield problem('spec.submitterConfig.backoffLimit', 'must be 0 or more');
  const mode = modeNamed(spec.submissionMode);
  if (
    mode === 'K8sJobMode' &&
    template?.spec &&
    !/^(Never|OnFailure)$/.test(template.spec.restartPolicy ?? '')
  )
    yield problem('spec.submitterPodTemplate.spec.restartPolicy', 'must be Never or OnFailure');
  if (mode !== 'SidecarMode') return;

  if (settings.gates.SidecarSubmitterRestart)
    yield problem(
      'spec.submissionMode',
      `restarting a sidecar ${NOT_YET}; turn off the gate SidecarSubmitterRestart`,
    );
  if (template) yield problem('spec.submitterPodTemplate', 'is not used in SidecarMode; remove it');
  if (config) yield problem('spec.submitterConfig', 'is not used in SidecarMode; remove it');
  const head = spec.rayClusterSpec?.headGroupSpec.template;
  const at = `${CLUSTER}.headGroupSpec.template.spec`;
  if ((head?.spec?.restartPolicy || 'Never') !== 'Never')
    yield problem(`${at}.restartPolicy`, 'must be Never, or unset, in SidecarMode');
  if (containersOf(head).some(({ name }) => name === SUBMITTER_CONTAINER))
    yield problem(`${at}.containers`, `${SUBMITTER_CONTAINER} is the sidecar's name; rename that container`);
}

function* lifecycleProblems(spec: RayJobSpec, settings: RayJobSettings): Iterable<Problem> {
  const { backoffLimit = 0, ttlSecondsAfterFinished: ttl = 0, shutdownAfterJobFinishes: shutsDown } = spec;
  if ((spec.activeDeadlineSeconds ?? 1) < 1) yield problem('spec.activeDeadlineSeconds', 'must be 1 or more');
  if (backoffLimit < 0) yield problem('spec.backoffLimit', 'must be 0 or more');
  if (backoffLimit > 0 && modeNamed(spec.submissionMode) === 'InteractiveMode')
    yield problem(
      'spec.backoffLimit',
      'must be 0 in InteractiveMode, where only you can submit the job again',
    );
  if (ttl < 0) yield problem('spec.ttlSecondsAfterFinished', 'must be 0 or more');
  if (ttl > 0 && !shutsDown) yield TTL_WITHOUT_SHUTDOWN;
  if (spec.suspend && !shutsDown) yield problem('spec.suspend', 'needs shutdownAfterJobFinishes: true');
  if (!spec.deletionStrategy) return;
  if (!settings.gates.RayJobDeletionPolicy)
    yield problem('spec.deletionStrategy', 'needs the feature gate RayJobDeletionPolicy');
  yield* deletionProblems(spec.deletionStrategy, spec, selectedCluster(spec) !== undefined);
}

function* selectorProblems(spec: RayJobSpec, name: string): Iterable<Problem> {
  const needsOwn = 'needs a cluster of its own; use rayClusterSpec in place of clusterSelector';
  if (!isDnsSubdomain(name))
    yield problem('spec.clusterSelector', `must give a RayCluster's name under the key ${CLUSTER_LABEL}`);
  if (spec.suspend) yield problem('spec.suspend', needsOwn);
  if ((spec.backoffLimit ?? 0) > 0) yield problem('spec.backoffLimit', `a retry ${needsOwn}`);
  if (spec.submissionMode === 'SidecarMode') yield problem('spec.submissionMode', `SidecarMode ${needsOwn}`);
}

function ownClusterProblems({ metadata, spec }: Subject, settings: RayJobSettings): Problem[] {
  const stored = spec.rayClusterSpec;
  const cluster =
    stored && blueprintOf({ metadata: clusterMetadata(metadata, spec, metadata.name), spec: stored });
  if (!cluster) return [problem(CLUSTER, 'is required, unless clusterSelector names a cluster')];
  const problems = [
    ...clusterProblems(cluster, settings, CLUSTER),
    ...unsupportedFields(cluster.spec, CLUSTER),
  ];
  if (cluster.spec.authOptions?.enableK8sTokenAuth)
    problems.push(
      problem(`${CLUSTER}.authOptions.enableK8sTokenAuth`, 'is not for the cluster of a RayJob; remove it'),
    );
  return problems;
}

/** What is wrong with a job, its name aside. */
export function specProblems(job: Subject, settings: RayJobSettings): Problem[] {
  const { spec } = job;
  const { problems: malformed } = parseSpec(rayJobSpec, spec);
  if (malformed) return malformed;
  const selected = selectedCluster(spec);
  return [
    ...(selected === undefined ? ownClusterProblems(job, settings) : selectorProblems(spec, selected)),
    ...requestProblems(job, settings),
    ...submitterProblems(spec, settings),
    ...lifecycleProblems(spec, settings),
  ];
}

/** Older releases of KubeRay accepted longer names, and a TTL with nothing to delete. */
export function jobProblems(job: RayJob, settings: RayJobSettings): Problem[] {
  const { metadata, spec = {}, status } = job;
  const ofSpec = specProblems({ metadata, spec }, settings);
  return [
    ...(status?.startTime ? [] : nameProblems(metadata.name, MAX_NAME_LENGTH)),
    // A spec that was never edited is the one that the job started with, even if a replace has dropped the annotation.
    ...((takenOverAt(job) || metadata.generation === 1) && status?.startTime
      ? ofSpec.filter((each) => each !== TTL_WITHOUT_SHUTDOWN)
      : ofSpec),
  ];
}

export function causeOfProblems(problems: readonly Problem[]): Cause {
  if (problems.every(({ message }) => message.includes(NOT_YET))) return notYetSupported(problems);
  const isMetadata = problems[0]?.field.startsWith('metadata.');
  return invalid(isMetadata ? 'InvalidRayJobMetadata' : 'InvalidRayJobSpec', problems);
}
