import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { CHART, helm } from '../../scripts/helm.ts';
import { folderWith } from './files.ts';

export const valuesFlag = (values) => `--values=${join(folderWith({ values }), 'values')}`;

/** The objects that the chart makes of these values. */
export async function rendered(values = {}, ...flags) {
  const text = await helm('template', 'muster', CHART, '--namespace=ops', valuesFlag(values), ...flags);
  const objects = parseAllDocuments(text).map((document) => document.toJS({ maxAliasCount: -1 }));
  return objects.filter(Boolean);
}
