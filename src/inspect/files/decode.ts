import { isUtf8 } from 'node:buffer';
import { Unreadable } from './finding.ts';

/** By the byte order mark, or else by where the first character, always ASCII, has its zero byte. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}

/** The text with plain line ends, and the first thing in it that is not text. */
export function decode(bytes: Buffer): { text: string; fault?: Unreadable } {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding)
    .decode(bytes)
    .replaceAll(/\r\n?/g, '\n')
    // Files joined with `cat` keep their marks.
    .replaceAll(/^\uFEFF/gm, '');
  const fault = (offset: number, message: string) => ({ text, fault: new Unreadable(offset, message) });

  if (encoding === 'utf-8' && !isUtf8(bytes))
    return fault(text.indexOf('\uFFFD'), 'this is not UTF-8 or UTF-16 text; save the file as UTF-8');
  const control = text.search(/[^\P{Cc}\t\n\u0085]/u);
  if (control < 0) return { text };
  const code = text.charCodeAt(control).toString(16).toUpperCase().padStart(4, '0');
  return fault(control, `control character U+${code}; remove it, or save the file as UTF-8`);
}
