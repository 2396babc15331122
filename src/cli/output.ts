import { Document, Scalar, visit } from 'yaml';
import { escapeControls } from '../inspect/terminal/escape.ts';

/** As YAML 1.1, so that strings such as `yes` are quoted and kubectl reads them as strings. */
function yamlOf(object: object): string {
  const document = new Document(object, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // Only double quotes allow escapes.
      if (typeof node.value === 'string' && escapeControls(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapeControls(document.toString({ lineWidth: 0 }));
}

export function printYaml(objects: readonly object[]): void {
  process.stdout.write(objects.map(yamlOf).join('---\n'));
}
