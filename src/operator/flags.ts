import * as z from 'zod';
import { isDnsLabel } from '../api/names.ts';
import { UserError } from '../lib/user-error.ts';

const namespaces = z
  .string()
  .transform((list) => [
    ...new Set(
      list
        .split(',')
        .map((name) => name.trim())
        .filter(Boolean),
    ),
  ])
  .refine((names) => names.every(isDnsLabel), 'must be namespace names, separated by commas')
  .transform((names) => (names.length > 0 ? names : undefined));

const namespace = z
  .string()
  .refine((name) => name === '' || isDnsLabel(name), 'must be the name of a namespace')
  .optional()
  .transform((name) => name || undefined);

const rate = z.coerce.number('must be a number').positive('must be above 0');

const schema = z.object({
  kubeconfig: z.string().optional(),
  context: z.string().optional(),
  controllers: z.string().default('*'),
  watchNamespace: namespaces.optional(),
  enableLeaderElection: z.boolean().default(true),
  leaderElectionNamespace: namespace,
  rayLeaseNamespace: namespace,
  mpiLeaseNamespace: namespace,
  leaderElectionId: z.string().default('muster-leader'),
  metricsAddr: z.string().default(':8080'),
  healthProbeBindAddress: z.string().default(':8082'),
  useKubernetesProxy: z.boolean().optional(),
  qps: rate.optional(),
  burst: rate.optional(),
});

export type OperatorFlags = z.output<typeof schema>;

/** The flags that concern the operator as a whole, checked and with their defaults. */
export function operatorFlags(flags: Readonly<Record<string, unknown>>): OperatorFlags {
  const result = schema.safeParse(flags);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const flag = String(issue?.path[0]).replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  throw new UserError(`--${flag}: ${issue?.message}`);
}
