import { isObject, parseJson, valueAt } from '../lib/json.ts';
import { UserError } from '../lib/user-error.ts';

/** The API server answered, and said no. */
export class ApiError extends UserError {
  readonly status: number;
  /** Such as `AlreadyExists`; empty if the answer did not come from Kubernetes itself. */
  readonly reason: string;
  /** The reasons in its `details.causes`, such as `NamespaceTerminating`. */
  readonly causes: readonly unknown[];

  constructor(status: number, body: string) {
    const failure = parseFailure(body);
    const fallback = `the API server answered ${status}: ${body.trim().split('\n')[0]?.slice(0, 200)}`;
    super(
      status === 401
        ? 'the API server refused the credentials (401 Unauthorized)'
        : (failure?.message ?? fallback),
    );
    this.status = status;
    this.reason = failure?.reason ?? '';
    const causes = valueAt(parseJson(body), ['details', 'causes']);
    this.causes = Array.isArray(causes) ? causes.map((cause) => valueAt(cause, ['reason'])) : [];
  }
}

/** No answer came, so a write may or may not have happened. */
export class ConnectionError extends UserError {}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether a write that failed so could have been applied all the same. */
export function isInDoubt(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof ApiError && error.status >= 500);
}

/** Reads the `Status` object in which Kubernetes reports a failure. */
export function parseFailure(body: string): { reason: string; message: string } | undefined {
  const status = parseJson(body);
  if (!isObject(status) || status.kind !== 'Status' || typeof status.message !== 'string') return undefined;
  return { reason: typeof status.reason === 'string' ? status.reason : '', message: status.message };
}
