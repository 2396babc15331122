import { isUtf8 } from 'node:buffer';
import { encodingOf, textOf } from '../../lib/encoding.ts';
import { Unreadable } from './finding.ts';

/** The text with plain line ends, and the first thing in it that is not text. */
export function decode(bytes: Buffer): { text: string; fault?: Unreadable } {
  const text = textOf(bytes);
  const fault = (offset: number, message: string) => ({ text, fault: new Unreadable(offset, message) });

  if (text.includes('\0'))
    return fault(
      text.indexOf('\0'),
      'a zero byte, as in UTF-16 without a byte order mark; save the file as UTF-8',
    );
  if (encodingOf(bytes) === 'utf-8' && !isUtf8(bytes))
    return fault(text.indexOf('\uFFFD'), 'this is not UTF-8 or UTF-16 text; save the file as UTF-8');
  const control = text.search(/[^\P{Cc}\t\n\u0085]/u);
  if (control < 0) return { text };
  const code = text.charCodeAt(control).toString(16).toUpperCase().padStart(4, '0');
  return fault(control, `control character U+${code}; remove it, or save the file as UTF-8`);
}
