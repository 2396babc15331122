import { stringify } from 'yaml';

/** As YAML 1.1, so that strings such as `yes` are quoted and kubectl reads them as strings. */
export function printYaml(objects: readonly object[]): void {
  const documents = objects.map((object) =>
    stringify(object, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }),
  );
  process.stdout.write(documents.join('---\n'));
}
