// The annotations of `plan/rollback.ts`: the user's request, and Muster's decision.
import * as z from 'zod';
import { annotationOf } from '../../../api/objects.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { parseDuration } from '../../../lib/time.ts';
import type { RayService } from './api.ts';

export const AUTO_ROLLBACK = 'muster.dev/auto-rollback';

/** The spec's revision has failed, and the active cluster runs the Serve config of revision `to` in its place. */
export const ROLLED_BACK = jsonAnnotation(
  'muster.dev/rolled-back',
  z.object({ hash: z.string(), to: z.number(), message: z.string() }),
);

/** Undefined unless the user asks for it. With a `deadline`, in milliseconds, a config that is slow counts as failed. */
export function autoRollbackOf(service: RayService): { deadline?: number } | undefined {
  const text = annotationOf(service, AUTO_ROLLBACK) ?? '';
  if (text === 'true') return {};
  const deadline = parseDuration(text) ?? 0;
  return deadline > 0 ? { deadline } : undefined;
}

export function whyAutoRollbackIsIgnored(service: RayService): string | undefined {
  if ((annotationOf(service, AUTO_ROLLBACK) ?? 'false') === 'false' || autoRollbackOf(service))
    return undefined;
  return `the annotation ${AUTO_ROLLBACK} has no effect; make it "true", "false" or a duration such as 10m`;
}
