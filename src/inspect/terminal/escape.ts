// Logs, Events and files are untrusted text, which must not control the terminal or reorder what it shows.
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
