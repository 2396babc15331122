// What stands where there is nothing to show, or something to warn of.
import { Lock, type LucideIcon, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { sentence } from '../format.ts';
import { useLive } from '../live.ts';
import type { Failure } from '../requests.ts';

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, children }: Titled & { icon: LucideIcon }) {
  return (
    <div class="empty">
      <Icon size={26} strokeWidth={1.6} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Loading({ children }: { children: string }) {
  return <p class="loading">{children}…</p>;
}

export function Failed({ failure, what }: { failure: Failure; what: string }) {
  const isForbidden = failure.status === 403;
  return (
    <Empty
      icon={isForbidden ? Lock : TriangleAlert}
      title={isForbidden ? `You may not read ${what}` : `Could not read ${what}`}
    >
      {sentence(failure.message)}
    </Empty>
  );
}

export function Notice({ tone, title, children }: Titled & { tone: 'bad' | 'warn' }) {
  return (
    <div class={`notice ${tone === 'bad' ? 'stuck' : 'waiting'}`} role="alert">
      <TriangleAlert size={16} />
      <p>
        <strong>{title}</strong> {children}
      </p>
    </div>
  );
}

export function Gaps() {
  const gaps = useLive().cluster?.gaps ?? [];
  if (gaps.length === 0) return null;
  return (
    <details class="footnote">
      <summary>Something may be missing, since your rights are limited</summary>
      <ul>
        {gaps.map((gap) => (
          <li key={gap}>{sentence(gap)}</li>
        ))}
      </ul>
    </details>
  );
}
