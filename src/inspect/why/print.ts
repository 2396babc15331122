import { evidenceLines } from '../history.ts';
import { type Paint, paragraphs, table } from '../terminal/text.ts';
import type { Diagnosis } from './diagnose.ts';

const VERDICTS = {
  fine: ['green', ''],
  waiting: ['yellow', 'is waiting'],
  stuck: ['red', 'is stuck'],
  failed: ['red', 'failed'],
} as const;

export function whyLines(diagnosis: Diagnosis, paint: Paint): string[] {
  const { kind, name, state, verdict, message, path, evidence, next } = diagnosis;
  const [style, words] = VERDICTS[verdict];
  const plain = (text: string) => paint(undefined, text);
  const headline = words
    ? paint(style, `${kind}/${name} ${words}`) + plain(message ? `: ${message}` : '.')
    : `${paint(style, `${kind}/${name} is ${state}`)}, and nothing holds it back.`;
  const chain = path.map((step, depth) => [
    plain(`  ${depth > 0 ? `${'   '.repeat(depth - 1)}└─ ` : ''}${step.kind}/${step.name}`),
    plain([step.state, ...step.details].filter(Boolean).join(', ')),
  ]);
  const facts = evidenceLines(evidence, paint);
  const advice = next ? [`${paint('bold', 'Next:')} ${plain(next)}`] : [];
  return paragraphs([headline], path.length > 1 ? table(chain) : [], facts, advice);
}
