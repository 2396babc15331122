import { Inbox } from 'lucide-preact';
import type { Detail, EventRow } from '../../api.ts';
import { Age } from '../components/parts.tsx';
import { Empty, Failed, Loading } from '../components/states.tsx';
import { useAnswer } from '../hooks.ts';

export function Events({ item }: Detail) {
  const refresh = { on: JSON.stringify(item), pause: 1500, every: 10_000 };
  const { value: events, failure } = useAnswer<EventRow[]>(`${item.path}/events`, refresh);
  if (!events)
    return failure ? <Failed failure={failure} what="its Events" /> : <Loading>Reading Events</Loading>;
  if (events.length === 0)
    return (
      <Empty icon={Inbox} title="No Events">
        Kubernetes keeps an Event for about an hour.
      </Empty>
    );
  return (
    <table>
      <thead>
        <tr>
          <th>Reason</th>
          <th>Message</th>
          <th>Object</th>
          <th class="number">Age</th>
        </tr>
      </thead>
      <tbody>
        {events.map(({ uid, isWarning, reason, message, count, about, time }) => (
          <tr key={uid} class={isWarning ? 'waiting' : 'suspended'}>
            <td>
              <span class="pill" title={isWarning ? 'Warning' : 'Normal'}>
                {reason}
              </span>
            </td>
            <td class="text">
              {message} {count > 1 && <span class="faint">({count} times)</span>}
            </td>
            <td class="faint">{about}</td>
            <td class="number faint">
              <Age time={time} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
