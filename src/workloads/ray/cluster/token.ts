import { findCondition, STALLED } from '../../../api/conditions.ts';
import { secrets } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating } from '../../../api/objects.ts';
import { isRunning } from '../../../common/pods/state.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import { CLUSTER_LABEL } from '../labels.ts';
import { TOKEN_KEY, tokenSecretName } from './auth.ts';
import type { Design } from './design.ts';
import { isOutdated } from './revisions.ts';
import type { Observed } from './situation.ts';

/** On a head: the Secret that its token came from. A cached pod has no env to tell it. */
export const TOKEN_SECRET_ANNOTATION = 'muster.dev/token-secret';

const MISSING = 'TokenSecretMissing';

/** Secrets are not watched, so the token costs a request and is not looked for while the cluster is `atRest`. */
export function planToken(
  { cluster, revisions }: Design,
  { resource, census, seen }: Observed,
  atRest: boolean,
): { actions: Action[]; cause?: Cause } {
  const name = cluster.spec.authOptions?.secretName ? undefined : tokenSecretName(cluster);
  const wasMissing = findCondition(resource.status?.conditions, STALLED)?.reason === MISSING;
  if (name === undefined || (atRest && !wasMissing)) return { actions: [] };
  const holder = census.heads.find(
    (head) =>
      isRunning(head) &&
      !isTerminating(head) &&
      (annotationOf(head, TOKEN_SECRET_ANNOTATION) === name || !isOutdated(head, revisions.head)),
  );
  if (holder && !seen.lookUp(secrets, name)) {
    const head = holder.metadata.name;
    const message = `Secret ${name} is gone, and head ${head} would refuse pods that had a new token`;
    const next = `Create it again with the head's $RAY_AUTH_TOKEN as ${TOKEN_KEY}, or delete pod ${head} to start over with a new token.`;
    return { actions: [], cause: stuck(MISSING, message, { next }) };
  }
  const draft = { metadata: { name, labels: { [CLUSTER_LABEL]: cluster.metadata.name } }, type: 'Opaque' };
  return { actions: [keep(secrets, draft, { shared: true, generate: { make: 'token', key: TOKEN_KEY } })] };
}
