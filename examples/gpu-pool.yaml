# A GPU pool whose hypervisor, workers and clients are stand-ins, so that it runs without a GPU.
# docs/gpu-pool.md says how to start it. Change any VERSION to watch that component roll.
apiVersion: v1
kind: Namespace
metadata:
  name: tensor-fusion-sys
---
# TensorFusion's chart makes these two, and gives the account its rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tensor-fusion-hypervisor-sa
  namespace: tensor-fusion-sys
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tensor-fusion-sys-public-gpu-info
  namespace: tensor-fusion-sys
data:
  gpu-info.yaml: '[]'
---
apiVersion: tensor-fusion.ai/v1
kind: GPUPool
metadata:
  name: pool
  annotations:
    tensor-fusion.ai/is-default-pool: 'true'
spec:
  nodeManagerConfig:
    nodeSelector:
      nodeSelectorTerms:
        - matchExpressions:
            - { key: nvidia.com/gpu.present, operator: Exists }
    nodePoolRollingUpdatePolicy:
      autoUpdateHypervisor: true
      autoUpdateWorker: true
      autoUpdateClient: true
      batchPercentage: 50
      batchInterval: 2s
  componentConfig:
    hypervisor:
      image: muster.local/ray:2.61.0
      podTemplate:
        template:
          spec:
            initContainers:
              - { name: init-shm, image: 'muster.local/ray:2.61.0', command: ['true'] }
            containers:
              - name: tensorfusion-hypervisor
                env: [{ name: VERSION, value: '1' }]
                command: [bash, -c]
                args:
                  - |
                    cd /tmp && echo $VERSION | tee healthz readyz
                    trap 'kill $!' TERM
                    python -m http.server ${API_LISTEN_ADDR#*:} & wait
                readinessProbe:
                  httpGet: { path: /readyz, port: 8000 }
                  periodSeconds: 1
    worker:
      image: muster.local/ray:2.61.0
      podTemplate:
        template:
          spec:
            containers:
              - name: tensorfusion-worker
                env: [{ name: VERSION, value: '1' }, { name: LD_PRELOAD, value: '' }]
                command: [bash, -c]
                args:
                  - |
                    until found=$(curl -fs $HYPERVISOR_IP:$HYPERVISOR_PORT/readyz); do sleep 1; done
                    echo worker $VERSION found hypervisor $found
                    trap exit TERM
                    sleep infinity & wait
    client:
      remoteModeImage: muster.local/ray:2.61.0
      operatorEndpoint: http://tensor-fusion.tensor-fusion-sys.svc:8080
      patchToPod:
        spec:
          initContainers:
            - name: inject-lib
              env: [{ name: VERSION, value: '1' }]
              command: [bash, -c, 'cd /tensor-fusion && touch ld.so.preload && echo $VERSION >version']
---
apiVersion: tensor-fusion.ai/v1
kind: TensorFusionWorkload
metadata:
  name: inference
spec:
  poolName: pool
  replicas: 2
  resources:
    requests: { tflops: '10', vram: 4Gi }
    limits: { tflops: '20', vram: 8Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: { app: app }
  template:
    metadata:
      labels:
        app: app
        tensor-fusion.ai/enabled: 'true'
      annotations:
        tensor-fusion.ai/workload: inference
    spec:
      containers:
        - name: app
          image: muster.local/ray:2.61.0
          command:
            [bash, -c, 'echo client $(cat $TF_PREPEND_PATH/version); trap exit TERM; sleep infinity & wait']
