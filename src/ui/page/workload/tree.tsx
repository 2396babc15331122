import { ScrollText } from 'lucide-preact';
import { Link } from 'wouter-preact';
import type { Branch } from '../../../inspect/status/overview.ts';
import { type Detail, workloadPath } from '../../api.ts';
import { Age, useFirst } from '../components/parts.tsx';

const isUnwell = ({ kind, state }: Branch) => kind === 'Pod' && state !== 'Ready' && state !== 'Succeeded';

/** Among siblings, pods that are not well come first, so that a long list does not hide them. */
function flattened(branch: Branch, depth = 0): (Branch & { depth: number })[] {
  const children = branch.children.toSorted((a, b) => Number(isUnwell(b)) - Number(isUnwell(a)));
  return [{ ...branch, depth }, ...children.flatMap((child) => flattened(child, depth + 1))];
}

export function Tree({ tree, item: { namespace, path }, workloadKinds }: Detail) {
  const { first, more } = useFirst(flattened(tree), 50);
  return (
    <>
      <table class="tree">
        <thead>
          <tr>
            <th>Object</th>
            <th>State</th>
            <th>Details</th>
            <th class="number">Age</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {first.map((branch) => {
            const { kind, name, state, details, created, depth } = branch;
            const hasPage = depth > 0 && workloadKinds.includes(kind);
            const tone = isUnwell(branch) ? 'waiting' : state === 'Ready' ? 'running' : 'suspended';
            return (
              <tr key={`${kind}/${name}`} class={tone}>
                <th scope="row" class={depth > 0 ? 'child' : undefined} style={{ '--depth': depth }}>
                  <span class="faint">{kind}</span>{' '}
                  {hasPage ? <Link href={workloadPath({ kind, name, namespace })}>{name}</Link> : name}
                </th>
                <td>{state && <span class="pill">{state}</span>}</td>
                <td class="faint">{details.join(', ')}</td>
                <td class="number faint">
                  <Age time={created} />
                </td>
                <td class="number">
                  {kind === 'Pod' && (
                    <Link
                      class="icon"
                      href={`${path}?tab=logs&pod=${encodeURIComponent(name)}`}
                      aria-label={`Log of ${name}`}
                      title="Its log"
                    >
                      <ScrollText size={15} />
                    </Link>
                  )}
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}
