import type { Labels } from '../../api/objects.ts';
import type { Part } from './stored-code.ts';

/** What the user asks of a job. Whatever is left out stays as the manifest, or the default, has it. */
export interface JobRequest {
  /** Empty keeps the manifest's. */
  command: readonly string[];
  mpi?: boolean;
  name?: string;
  image?: string;
  workers?: number;
  /** These three are for each worker, or for the only pod of a Ray job without workers. */
  gpus?: number;
  cpus?: string;
  memory?: string;
  gpuResource?: string;
  /** MPI ranks on each worker. */
  slots?: number;
  env?: Labels;
  secret?: readonly string[];
  volume?: readonly { claim: string; path: string }[];
  /** Requirements, as pip takes them. */
  pip?: readonly string[];
  imagePullSecret?: string;
  serviceAccount?: string;
  nodeSelector?: Labels;
  label?: Labels;
  queue?: string;
  retries?: number;
  disruptionRetries?: number;
  /** Seconds. */
  deadline?: number;
  code?: readonly Pick<Part, 'name' | 'key'>[];
}
