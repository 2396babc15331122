import { readFiles } from '../inspect/files/read.ts';
import { review } from '../inspect/offline/review.ts';
import { checkLines, checkReport } from '../inspect/print/check.ts';
import { type Flags, namespaceOf, paint, plannersFor, printAs } from './inspect-setup.ts';

export async function check(flags: Flags): Promise<void> {
  const { documents, findings } = await readFiles(flags.filename, flags);
  // kubectl lets a repeated key through, and drops the first without a word.
  const strict = findings.map((finding) => ({ ...finding, severity: 'error' as const }));
  const options = { namespace: namespaceOf(flags, 'default'), maxPods: flags.maxPods };
  const report = checkReport(review({ documents, findings: strict }, await plannersFor(flags), options));
  printAs(flags, report, () => checkLines(report, paint));
  if (report.problems.some(({ severity }) => severity === 'error')) process.exitCode = 1;
}
