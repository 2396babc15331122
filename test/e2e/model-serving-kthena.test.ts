// Kthena's real router and autoscaler as pods beside Muster. The model server is a stand-in that answers with its version.
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { RAY_IMAGE } from '../../src/sandbox/image/contents.ts';
import { until } from '../support/cluster.ts';
import { useCrds } from '../support/crds.ts';
import { servingBed } from '../support/model-serving-bed.ts';
import { role } from '../support/model-serving.ts';
import { describeWithPeer } from '../support/peer.ts';
import { readManifests } from '../support/upstream.ts';

const [modelServer, modelRoute, policy] = readManifests(
  join(import.meta.dirname, '../../examples/kthena/router-and-autoscaler.yaml'),
);

const MODEL_SERVER = `
import json, os, socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def send(self, text):
        self.send_response(200)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text.encode())
    def do_GET(self):
        waiting = 15 if os.path.exists("/tmp/busy") else 0
        self.send(f"# TYPE waiting gauge\\nwaiting {waiting}\\n" if self.path == "/metrics" else '{"data": []}')
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send(json.dumps({"choices": [{"text": f"{os.environ['VERSION']} {socket.gethostname()}"}]}))
    def log_message(self, *_): pass

ThreadingHTTPServer(("", 8000), Handler).serve_forever()`;

/** Prints each answer, or why there was none. */
const CLIENT = `
import json, sys, time, urllib.request
body = json.dumps({"model": "chat", "prompt": "hello"}).encode()
while True:
    try:
        request = urllib.request.Request(sys.argv[1], body, {"Content-Type": "application/json"})
        print(json.load(urllib.request.urlopen(request, timeout=30))["choices"][0]["text"], flush=True)
    except Exception as error:
        print("failed:", error, flush=True)
    time.sleep(0.05)`;

/** The server ignores SIGTERM, and so answers through its grace period, while the router learns that it is going. */
function rolesAt(version) {
  const podSpec = { terminationGracePeriodSeconds: 3 };
  const model = role('model', { image: RAY_IMAGE, podSpec, container: { command: ['sleep', 'infinity'] } });
  Object.assign(model.entryTemplate.spec.containers[0], {
    command: ['python', '-c', MODEL_SERVER],
    env: [{ name: 'VERSION', value: version }],
    readinessProbe: { httpGet: { path: '/health', port: 8000 }, periodSeconds: 1, timeoutSeconds: 10 },
  });
  return [model];
}

async function runPod(bed, name, container, volumes = []) {
  const spec = { containers: [{ name, image: RAY_IMAGE, ...container }], volumes };
  await bed.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
  return until(async () => {
    const pod = await bed.get(pods, name);
    return isReady(pod) && pod.status.podIP;
  });
}

async function startKthena(bed) {
  const admin = ['--clusterrole=cluster-admin', `--serviceaccount=${bed.namespace}:default`];
  await bed.kubectl('create', 'clusterrolebinding', bed.namespace, ...admin);
  onTestFinished(() => bed.kubectl('delete', 'clusterrolebinding', bed.namespace));
  const config = 'scheduler: {plugins: {Score: {enabled: [{name: random, weight: 1}]}}}';
  await bed.kubectl('create', 'configmap', 'router', `--from-literal=routerConfiguration.yaml=${config}`);
  const run = (name, path, flags, more = {}) =>
    runPod(
      bed,
      name,
      {
        command: ['/kthena', '--enable-webhook=false', ...flags],
        volumeMounts: [
          { name: 'program', mountPath: '/kthena' },
          { name: 'config', mountPath: '/etc/config' },
        ],
        ...more,
      },
      [
        { name: 'program', hostPath: { path } },
        { name: 'config', configMap: { name: 'router' } },
      ],
    );
  const readinessProbe = { httpGet: { path: '/readyz', port: 8080 }, periodSeconds: 1 };
  const [router] = await Promise.all([
    run('router', process.env.MUSTER_KTHENA_ROUTER, [], { readinessProbe }),
    run('autoscaler', process.env.MUSTER_KTHENA, ['--controllers=autoscaler']),
  ]);
  return router;
}

const CRDS = [
  'networking/crds/networking.serving.volcano.sh_modelroutes',
  'networking/crds/networking.serving.volcano.sh_modelservers',
  'workload/crds/workload.serving.volcano.sh_autoscalingpolicies',
];

describeWithPeer(
  "Kthena's router and autoscaler",
  'MUSTER_KTHENA',
  'MUSTER_KTHENA_ROUTER',
  'MUSTER_KTHENA_SOURCE',
)('beside Kthena', () => {
  test.runIf(inject('realPods'))(
    'no request fails during a rollout, or as the autoscaler adds and removes a group',
    async () => {
      const charts = join(process.env.MUSTER_KTHENA_SOURCE, 'charts/kthena/charts');
      await useCrds(...CRDS.flatMap((name) => readManifests(join(charts, `${name}.yaml`))));
      const bed = await servingBed({ name: 'chat' });
      await bed.serve({ replicas: 2, roles: rolesAt('old') });
      for (const manifest of [modelServer, modelRoute]) await bed.create(manifest);
      const [router] = await Promise.all([startKthena(bed), bed.untilAvailable(2)]);
      await runPod(bed, 'client', {
        command: ['python', '-c', CLIENT, `http://${router}:8080/v1/completions`],
      });

      const answers = async () => (await bed.podLog('client')).trim().split('\n');
      const untilAnswered = (version, ...groups) =>
        until(async () => {
          const all = await answers();
          return groups.every((group) => all.includes(`${version} chat-${group}-model-0-0`)) && all.length;
        });
      const start = await untilAnswered('old', 0, 1);
      await bed.edit({ template: { roles: rolesAt('new') } });
      await bed.untilAvailable(2);
      await untilAnswered('new', 0, 1);

      const inFirst = (...command) => bed.kubectl('exec', 'chat-0-model-0-0', '--', ...command, '/tmp/busy');
      await inFirst('touch');
      await bed.create(policy);
      await bed.untilAvailable(3);
      await untilAnswered('new', 2);
      await inFirst('rm');
      await bed.untilAvailable(2);
      await until(async () => !(await bed.get(pods, 'chat-2-model-0-0')));

      const since = (await answers()).slice(start);
      console.info(`${since.length} requests went through the router`);
      expect(since.filter((answer) => !/^(old|new) /.test(answer))).toEqual([]);
    },
  );
});
