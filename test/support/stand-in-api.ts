// A stand-in for the API server, for faults that a real one cannot be made to have on cue. It serves a list of objects.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { plannersFor } from '../../src/cli/commands/setup.ts';
import { Snapshot } from '../../src/inspect/live/snapshot.ts';
import { connect } from '../../src/kube/client.ts';
import { writeKubeconfig } from './files.ts';

const RESOURCES = ['pods', 'jobs', 'rayjobs', 'rayclusters', 'mpijobs'].map((name) => ({ name }));
const PATH = /\/namespaces\/[^/]+\/(\w+)(?:\/([^/]+))?(\/.*)?$/;

/** `api.subresource(request, response, url)` answers for a pod's log and proxy. `api.set(objects)` tells the watches. */
export async function standInApi(initial) {
  let objects = initial;
  const watches = new Set();
  const past = [];
  const pluralOf = ({ kind }) => `${kind.toLowerCase()}s`;
  const api = {
    subresource: (_request, _response, _url): unknown => undefined,
    set(next) {
      const gone = objects.filter((old) => !next.some(({ metadata }) => metadata.uid === old.metadata.uid));
      const events = [
        ...next.map((object) => ({ type: 'MODIFIED', object })),
        ...gone.map((object) => ({ type: 'DELETED', object })),
      ];
      objects = next;
      past.push(...events);
      for (const tell of watches) tell(events);
    },
    snapshot: undefined,
  };
  const server = createServer((request, response) => {
    const url = new URL(request.url, 'http://api');
    const [, plural, name, more] = PATH.exec(url.pathname) ?? [];
    const items = objects.filter((object) => pluralOf(object) === plural);
    const send = (body) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
    if (more) return void api.subresource(request, response, url);
    if (!plural) return send({ resources: RESOURCES });
    if (name) return send(items.find(({ metadata }) => metadata.name === name));
    if (!url.searchParams.has('watch')) return send({ items, metadata: { resourceVersion: '1' } });
    const tell = (events) => {
      for (const event of events)
        if (pluralOf(event.object) === plural) response.write(`${JSON.stringify(event)}\n`);
    };
    watches.add(tell);
    tell(past);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = connect({
    kubeconfig: writeKubeconfig({ server: `http://127.0.0.1:${server.address().port}` }),
  });
  onTestFinished(() => {
    client.close();
    server.close().closeAllConnections();
  });
  api.snapshot = new Snapshot(client, await plannersFor({}, {}));
  return api;
}
