// `check` has its own rules for pods. Here the API server judges the same specs, by dry run.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { pods, serviceAccounts } from '../../../src/api/core-kinds.ts';
import { isNewestKubernetes, testBed } from '../../support/cluster.ts';
import { reviewed } from '../../support/inspect.ts';
import { modelServing, role } from '../../support/model-serving.ts';

const nodes = (term) =>
  `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [${term}]}}}`;
const near = (term) =>
  `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [${term}]}}`;
const env = (from) => `env: [{name: A, valueFrom: ${from}}]`;
const mount = (more) => `volumeMounts: [{name: data, mountPath: /a, ${more}}]`;
const volume = (source) => `volumes: [{name: a, ${source}}]`;
const init = (more) => `initContainers: [{name: init, image: a, ${more}}]`;
const PROBE = 'tcpSocket: {port: 80}';

const OF_CONTAINERS = {
  refused: [
    'image: ""',
    'image: "a "',
    'name: Main',
    'imagePullPolicy: always',
    'terminationMessagePolicy: Logs',
    'ports: [{containerPort: 70000}]',
    'ports: [{containerPort: 80, hostPort: 70000}]',
    'ports: [{containerPort: 80, name: dashboard-agent-listen}]',
    'ports: [{containerPort: 80, name: "80"}]',
    'ports: [{containerPort: 80, protocol: HTTP}]',
    'ports: [{containerPort: 80, name: a}, {containerPort: 81, name: a}]',
    'env: [{name: A=1}]',
    'env: [{name: ""}]',
    'env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]',
    env('{}'),
    env('{fieldRef: {fieldPath: status.podIp}}'),
    env('{fieldRef: {fieldPath: metadata.labels}}'),
    env('{resourceFieldRef: {resource: limits.nvidia.com/gpu}}'),
    env('{secretKeyRef: {key: a}}'),
    env('{secretKeyRef: {name: HF_TOKEN, key: a}}'),
    env('{configMapKeyRef: {name: a, key: a/b}}'),
    'envFrom: [{secretRef: {name: a}, configMapRef: {name: a}}]',
    'envFrom: [{secretRef: {}}]',
    'volumeMounts: [{name: absent, mountPath: /a}]',
    'volumeMounts: [{name: data, mountPath: /a}, {name: data, mountPath: /a}]',
    mount('subPath: /b'),
    mount('subPath: ../b'),
    mount('subPath: b, subPathExpr: c'),
    mount('mountPropagation: Bidirectional'),
    mount('mountPropagation: Shared'),
    'readinessProbe: {periodSeconds: 5}',
    `readinessProbe: {${PROBE}, exec: {command: [a]}}`,
    `readinessProbe: {${PROBE}, timeoutSeconds: -1}`,
    `livenessProbe: {${PROBE}, successThreshold: 2}`,
    'startupProbe: {httpGet: {port: "8000"}}',
    'startupProbe: {httpGet: {port: 0}}',
    'startupProbe: {httpGet: {port: 80, scheme: http}}',
    'lifecycle: {preStop: {}}',
    'lifecycle: {preStop: {exec: {}}}',
    'securityContext: {privileged: true, allowPrivilegeEscalation: false}',
    'securityContext: {runAsUser: -1}',
    'securityContext: {seccompProfile: {type: Default}}',
    'resources: {limits: {gpu: 1}}',
    'resources: {requests: {nvidia.com/gpu: 1}}',
    'resources: {limits: {nvidia.com/gpu: "0.5"}}',
    'resources: {requests: {cpu: 2}, limits: {cpu: 1}}',
    'resources: {limits: {hugepages-2Mi: 2Mi}}',
    'resources: {requests: {cpu: 1, hugepages-2Mi: 2Mi}}',
    'resources: {claims: [{name: gpus}]}',
  ],
  accepted: [
    'env: [{name: 1a.b c}, {name: B, value: a}, {name: B, value: b}]',
    'env: [{name: A, value: "", valueFrom: {fieldRef: {fieldPath: status.podIPs}}}]',
    env(`{fieldRef: {fieldPath: "metadata.labels['ray.io/cluster']"}}`),
    env('{resourceFieldRef: {resource: limits.cpu}}'),
    'volumeMounts: [{name: data, mountPath: a, subPath: a..b}, {name: data, mountPath: /b}]',
    `${mount('mountPropagation: Bidirectional')}, securityContext: {privileged: true}`,
    'readinessProbe: {httpGet: {port: http}, successThreshold: 2}',
    'lifecycle: {preStop: {sleep: {seconds: 1}}}',
    'resources: {limits: {memory: 1Gi, hugepages-2Mi: 2Mi}}',
  ],
};

const OF_PODS = {
  refused: [
    'restartPolicy: never',
    'dnsPolicy: None',
    'serviceAccountName: Ray_SA',
    'hostname: a.b',
    'activeDeadlineSeconds: 0',
    'hostPID: true, shareProcessNamespace: true',
    'hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 81}]}]',
    'containers: [{name: init, image: a}], initContainers: [{name: init, image: a}]',
    'ephemeralContainers: [{name: a, image: a}]',
    'hostAliases: [{ip: db, hostnames: [a]}]',
    'securityContext: {fsGroupChangePolicy: Never}',
    init(`readinessProbe: {${PROBE}}`),
    'nodeSelector: {gpu: NVIDIA A100}',
    'nodeSelector: {a/b/c: d}',
    'volumes: [{name: my_data}]',
    volume('emptyDir: {}, configMap: {name: a}'),
    volume('secret: {}'),
    volume('configMap: {}'),
    volume('configMap: {name: a, defaultMode: 755}'),
    volume('configMap: {name: a, items: [{key: a, path: /a}]}'),
    volume('projected: {sources: [{secret: {}}]}'),
    volume('downwardAPI: {items: [{path: a, fieldRef: {fieldPath: status.podIP}}]}'),
    volume('persistentVolumeClaim: {claimName: ""}'),
    volume('hostPath: {path: /a, type: Dir}'),
    volume('nfs: {server: a, path: a}'),
    'tolerations: [{key: a, operator: Exists, value: b}]',
    'tolerations: [{effect: NoSchedule}]',
    'tolerations: [{key: a=b}]',
    'tolerations: [{key: a, value: "b:NoSchedule"}]',
    'tolerations: [{key: a, effect: noschedule}]',
    'tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 1}]',
    nodes(''),
    nodes('{matchExpressions: [{key: a, operator: In}]}'),
    nodes('{matchExpressions: [{key: a, operator: Equal, values: [b]}]}'),
    nodes('{matchExpressions: [{key: a, operator: Exists, values: [b]}]}'),
    nodes('{matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}'),
    near('{topologyKey: ""}'),
    near('{topologyKey: a, labelSelector: {matchLabels: {a: b c}}}'),
    near('{topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}}'),
    'affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 200, preference: {}}]}}',
    'topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]',
    'topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: Never}]',
    'resourceClaims: [{name: gpus}]',
  ],
  accepted: [
    init(`restartPolicy: Always, readinessProbe: {${PROBE}}`),
    'dnsPolicy: None, dnsConfig: {nameservers: [127.0.0.1]}',
    'nodeSelector: {a.b/c: ""}',
    'volumes: [{name: a}]',
    volume('configMap: {name: a, defaultMode: 511, items: [{key: a, path: b/c}]}'),
    volume('downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.labels}}]}'),
    volume('hostPath: {path: /a, type: ""}'),
    'tolerations: [{operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: 0}]',
    nodes(
      '{matchExpressions: [{key: a, operator: Gt, values: ["1"]}, {key: b, operator: Exists, values: []}]}',
    ),
    'resourceClaims: [{name: gpus, resourceClaimTemplateName: a}]',
  ],
};

test.runIf(isNewestKubernetes)(
  'check refuses the pods that the API server refuses, and none that it accepts',
  async () => {
    const bed = await testBed({ operator: false });
    await bed.client.apply(serviceAccounts, { metadata: { name: 'default', namespace: bed.namespace } });
    const main = { name: 'main', image: 'a' };
    for (const verdict of ['refused', 'accepted']) {
      const cases = [
        ...OF_CONTAINERS[verdict].map((text) => [text, { containers: [{ ...main, ...parse(`{${text}}`) }] }]),
        ...OF_PODS[verdict].map((text) => [text, parse(`{${text}}`)]),
      ];
      for (const [text, fields] of cases) {
        const spec = { containers: [main], volumes: [{ name: 'data', emptyDir: {} }], ...fields };
        const pod = { metadata: { name: 'a', namespace: bed.namespace }, spec };
        const answer = await bed.client.create(pods, pod, { dryRun: 'All' }).catch((error) => error);
        const manifest = modelServing({ roles: [{ ...role('a', { workers: 0 }), entryTemplate: { spec } }] });
        const errors = (await reviewed([manifest])).problems.filter(({ severity }) => severity === 'error');
        const verdicts = [answer instanceof Error, errors.length > 0].map((is) =>
          is ? 'refused' : 'accepted',
        );
        expect.soft(verdicts, `${text}: ${answer.message ?? errors[0]?.message}`).toEqual([verdict, verdict]);
        for (const { field } of errors) expect.soft(field, text).toContain('entryTemplate.spec');
      }
    }
  },
);
