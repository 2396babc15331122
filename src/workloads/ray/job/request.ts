import { annotationOf, type Metadata } from '../../../api/objects.ts';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { oneLine } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { readYamlField } from '../yaml-field.ts';
import type { RayJobSpec } from './api.ts';
import { modeNamed } from './blueprint.ts';
import { EXPAND } from './names.ts';
import type { RayJobSettings } from './observe.ts';

/** The body of a submission. Its keys are also the keywords of `submit_job` in Ray's Python client. */
export interface SubmitRequest {
  entrypoint: string;
  submission_id: string;
  runtime_env?: JsonObject;
  metadata?: Record<string, string>;
  entrypoint_num_cpus?: number;
  entrypoint_num_gpus?: number;
  entrypoint_resources?: JsonObject;
}

interface Reading {
  value?: JsonObject;
  error?: string;
}

export function readRuntimeEnv(text = ''): Reading {
  const { value, error } = readYamlField(text);
  if (error !== undefined) return { error };
  if (value === null) return {};
  return isObject(value) ? { value } : { error: 'must be a YAML mapping, such as "pip: [numpy]"' };
}

export function readResources(text = ''): Reading {
  if (text.trim() === '') return {};
  const error = 'must be a JSON object of numbers, such as {"TPU": 1}';
  const value = parseJson(text);
  const valid = isObject(value) && Object.values(value).every((amount) => typeof amount === 'number');
  return valid ? { value } : { error };
}

/** A path without a scheme works only if the submitter has the files, which a template of the user's may well arrange. */
export function localPathWarnings(spec: RayJobSpec, at = 'spec'): Event[] {
  const mode = modeNamed(spec.submissionMode);
  if (mode === 'InteractiveMode' || (mode === 'K8sJobMode' && spec.submitterPodTemplate)) return [];
  const env = readRuntimeEnv(spec.runtimeEnvYAML).value ?? {};
  const outcome =
    mode === 'HTTPMode'
      ? 'which Ray refuses in HTTPMode'
      : "which is looked for in the head's image and not on your machine";
  return ['working_dir', 'py_modules'].flatMap((key): Event[] => {
    const path = [env[key]].flat().find((each) => typeof each === 'string' && /^(?!\w+:\/\/|\$)./.test(each));
    if (typeof path !== 'string') return [];
    const message = `${at}.runtimeEnvYAML: ${key} has the local path ${JSON.stringify(path)}, ${outcome}; give the URI of a zip file, such as https://… or s3://…`;
    return [{ type: 'Warning', reason: 'LocalPathInRuntimeEnv', message: oneLine(message) }];
  });
}

function unlessEmpty<T extends object>(map: T | undefined): T | undefined {
  return map && Object.keys(map).length > 0 ? map : undefined;
}

function ifPositive(amount = 0): number | undefined {
  return amount > 0 ? amount : undefined;
}

export function expandsInSubmitter(job: { metadata: Metadata }, settings: RayJobSettings): boolean {
  const choice = annotationOf(job, EXPAND)?.toLowerCase();
  return choice === undefined ? settings.expandsInSubmitter : choice === 'true';
}

export function submitRequest(spec: RayJobSpec, jobId: string): SubmitRequest {
  return {
    entrypoint: spec.entrypoint?.trim() ?? '',
    submission_id: jobId,
    runtime_env: unlessEmpty(readRuntimeEnv(spec.runtimeEnvYAML).value),
    metadata: unlessEmpty(spec.metadata),
    entrypoint_num_cpus: ifPositive(spec.entrypointNumCpus),
    entrypoint_num_gpus: ifPositive(spec.entrypointNumGpus),
    entrypoint_resources: unlessEmpty(readResources(spec.entrypointResources).value),
  };
}
