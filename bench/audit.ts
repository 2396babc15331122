// Writes are counted where no operator can miscount them: in the API server's audit log.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { flags } from '../src/sandbox/daemons.ts';

export interface Write {
  verb: string;
  /** With its subresource, as in `rayclusters/status`. */
  resource: string;
  name: string;
  code: number;
}

interface Entry {
  verb: string;
  objectRef: { resource: string; subresource?: string; name?: string };
  responseStatus: { code: number };
}

export class Audit {
  readonly apiServerFlags: string[];
  readonly #log: string;

  /** Logs every write that `user` sends, refused ones and Events included, except to its Leases. */
  constructor(folder: string, user: string) {
    const rules = [
      { level: 'None', resources: [{ group: 'coordination.k8s.io' }] },
      {
        level: 'Metadata',
        users: [user],
        verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'],
      },
    ];
    const policy = join(folder, 'audit-policy.json');
    const type = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy' };
    writeFileSync(policy, JSON.stringify({ ...type, omitStages: ['RequestReceived'], rules }));
    this.#log = join(folder, 'audit.log');
    this.apiServerFlags = flags({
      'audit-policy-file': policy,
      'audit-log-path': this.#log,
      'audit-log-maxsize': 10_000,
    });
  }

  /** Returns a function that gives the writes since this call. */
  mark(): () => Write[] {
    const before = this.#lines().length;
    return () =>
      this.#lines()
        .slice(before)
        .map((line) => {
          const { verb, objectRef, responseStatus } = JSON.parse(line) as Entry;
          const { resource, subresource, name = '' } = objectRef;
          const path = subresource ? `${resource}/${subresource}` : resource;
          return { verb, resource: path, name, code: responseStatus.code };
        });
  }

  get size(): number {
    return statSync(this.#log, { throwIfNoEntry: false })?.size ?? 0;
  }

  #lines(): string[] {
    return readFileSync(this.#log, { encoding: 'utf8', flag: 'a+' }).split('\n').slice(0, -1);
  }
}

/** Such as `2000 create pods, 12 update rayclusters/status (409)`. */
export function tally(writes: readonly Write[]): string {
  const counts = new Map<string, number>();
  for (const { verb, resource, code } of writes) {
    const key = `${verb} ${resource}${code < 300 ? '' : ` (${code})`}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts].map(([key, count]) => `${count} ${key}`).join(', ');
}
