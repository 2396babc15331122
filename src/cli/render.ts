import type { Finding } from '../inspect/files/finding.ts';
import { readFiles } from '../inspect/files/read.ts';
import { review } from '../inspect/offline/review.ts';
import { findingLines } from '../inspect/print/check.ts';
import { counted, paintFor } from '../inspect/print/text.ts';
import { UserError } from '../lib/user-error.ts';
import { type Flags, namespaceOf, plannersFor, printAs, printLines } from './inspect-setup.ts';
import { printYaml } from './output.ts';

/** Prints the findings beside the output, and throws if there is an error among them or no workload to go on with. */
export function passOrRefuse(findings: readonly Finding[], workloads: number): void {
  printLines(findingLines(findings, paintFor(process.stderr, process.env)), process.stderr);
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  if (errors > 0) throw new UserError(`stopped at ${counted(errors, 'problem')}`);
  if (workloads === 0) throw new UserError('the files hold no object of a kind that Muster runs');
}

export async function render(flags: Flags): Promise<void> {
  const reading = await readFiles(flags.filename, flags);
  const options = { namespace: namespaceOf(flags, 'default'), maxPods: flags.maxPods };
  const { findings, workloads } = review(reading, await plannersFor(flags), options);
  passOrRefuse(findings, workloads.length);
  const items = workloads.flatMap(({ outcome }) => outcome?.objects ?? []);
  if (items.length === 0) console.error('Muster would create nothing for these manifests as they are.');
  if (flags.output === 'yaml') printYaml(items);
  else printAs(flags, { apiVersion: 'v1', kind: 'List', items }, () => []);
}
