/** By the byte order mark, or else by where the first character, always ASCII, has its zero byte. */
export function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}

/** A file's text, without its byte order mark and with plain line ends. PowerShell's `>` writes UTF-16. */
export function textOf(bytes: Uint8Array): string {
  return (
    new TextDecoder(encodingOf(bytes))
      .decode(bytes)
      .replaceAll(/\r\n?/g, '\n')
      // Files joined with `cat` keep their marks.
      .replaceAll(/^\uFEFF/gm, '')
  );
}
