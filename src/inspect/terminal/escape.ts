// Logs, Events and files are untrusted text, which must not control the terminal or reorder what it shows.
import { Document, Scalar, visit } from 'yaml';

const UNSAFE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
// oxlint-disable-next-line no-control-regex
const COLOUR = /\u001b\[[\d;]*m/g;

/** Writes control and bidirectional characters as `\u202e`, which JSON and double-quoted YAML read back unchanged. */
export function escapeControls(text: string): string {
  return text.replaceAll(
    UNSAFE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function withoutColour(text: string): string {
  return text.replaceAll(COLOUR, '');
}

/** For text of several lines, such as a log. A progress bar's carriage return starts a new line. */
export function printableLines(text: string): string {
  return escapeControls(withoutColour(text).replaceAll(/\r\n?/g, '\n'));
}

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
