const BYTE_ORDER_MARKS: Record<string, string> = { '255,254': 'utf-16le', '254,255': 'utf-16be' };

/** By the byte order mark alone. PowerShell's `>` writes UTF-16. */
export function encodingOf(bytes: Uint8Array): string {
  return BYTE_ORDER_MARKS[bytes.subarray(0, 2).join()] ?? 'utf-8';
}

/** A file's text, with plain line ends and without byte order marks, of which files joined with `cat` have several. */
export function textOf(bytes: Uint8Array): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  return text.replaceAll(/\r\n?/g, '\n').replaceAll(/^\uFEFF/gm, '');
}
