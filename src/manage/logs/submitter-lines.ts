// Tells a RayJob's own output from the lines that its submitter and Ray add.
import type { KubeObject } from '../../api/objects.ts';
import { valueAt } from '../../lib/json.ts';

const SUBMITTER_LINE =
  /^(Job '.*' (submitted successfully|succeeded|failed|stopped|was lost by Ray)$|Waiting for Ray( at |$)|The log stream broke: |[\d-]+ [\d:,]+\s+INFO (cli|sdk|job_manager)\.py:\d+ -- )/;
const ECHO = 'Running entrypoint for job ';

/** Give the result each line of one log in turn, since Ray echoes an entrypoint with all of its lines. */
export function ownLineFilter(job: KubeObject): (text: string) => boolean {
  const entrypoint = valueAt(job, ['spec', 'entrypoint']);
  const laterLines = typeof entrypoint === 'string' ? entrypoint.trim().split('\n').slice(1) : [];
  let echoed: string[] = [];
  return (text) => {
    if (text === echoed[0]) {
      echoed.shift();
      return false;
    }
    const startsEcho = text.startsWith(ECHO);
    echoed = startsEcho ? [...laterLines] : [];
    return !startsEcho && !SUBMITTER_LINE.test(text);
  };
}
