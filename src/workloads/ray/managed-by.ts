import * as z from 'zod';
import { rules } from '../../api/schema.ts';
import { MULTI_KUEUE } from '../../plan/controller.ts';

const OURS = 'ray.io/kuberay-operator';

export const managedBy = (): z.ZodOptional<z.ZodString> =>
  z
    .string()
    .meta(
      rules(
        { rule: 'self == oldSelf', message: 'managedBy is immutable' },
        {
          rule: `self in ['${OURS}', '${MULTI_KUEUE}']`,
          message: `managedBy must be ${OURS} or ${MULTI_KUEUE}`,
        },
      ),
    )
    .optional()
    .describe(
      `Who acts on this resource: ${OURS}, the default, means Muster; ${MULTI_KUEUE} leaves it to Kueue.`,
    );

export function isManagedByUs({ spec }: { spec?: { managedBy?: string } }): boolean {
  return (spec?.managedBy ?? OURS) === OURS;
}
