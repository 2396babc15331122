# A GPU pool that runs without a GPU: start `muster sandbox up --gpu-pool`, and apply this.
# Discovery, the hypervisor, the workers and the client's library are stand-ins. They find each other as
# TensorFusion's programs do, and enforce nothing. Change any VERSION to watch that component roll.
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
    nodeDiscovery:
      image: muster.local/ray:2.61.0
      podTemplate:
        template:
          spec:
            containers:
              # Reports two L4s, with the TFLOPS from the list of models.
              - name: tensorfusion-node-discovery
                command: [bash, -ec]
                args:
                  - |
                    node=$NODE_DISCOVERY_REPORT_GPU_NODE
                    read -r uid pool < <(kubectl get gpunode $node -o jsonpath='{.metadata.uid} {.metadata.ownerReferences[0].name}{"\n"}')
                    tflops=$(grep '"NVIDIA L4"' /etc/tensor-fusion/gpu-info.yaml | grep -oP 'fp16TFlops":\K[\d.]+')
                    for gpu in gpu-$node-0 gpu-$node-1; do
                      kubectl get gpu $gpu 2>/dev/null || kubectl create --validate=false -f - <<<"
                        apiVersion: tensor-fusion.ai/v1
                        kind: GPU
                        metadata:
                          name: $gpu
                          labels: { tensor-fusion.ai/managed-by: $node, tensor-fusion.ai/gpupool: $pool }
                          ownerReferences: [{ apiVersion: tensor-fusion.ai/v1, kind: GPUNode, name: $node, uid: $uid, controller: true }]"
                      kubectl patch gpu $gpu --subresource=status --type=merge --patch "
                        status: { uuid: $gpu, gpuModel: NVIDIA L4, capacity: { tflops: '$tflops', vram: 24Gi } }"
                    done
                    kubectl patch gpunode $node --subresource=status --type=merge --patch 'status: { totalGPUs: 2, managedGPUs: 2 }'
    hypervisor:
      image: muster.local/ray:2.61.0
      podTemplate:
        template:
          spec:
            initContainers:
              - { name: init-shm, image: 'muster.local/ray:2.61.0', command: ['true'] }
            containers:
              # Watches its node's workers, and serves the GPUs that each had when it first saw it.
              - name: tensorfusion-hypervisor
                env: [{ name: VERSION, value: '1' }]
                command: [bash, -c]
                args:
                  - |
                    cd /tmp && echo $VERSION | tee healthz readyz
                    kubectl get pods --all-namespaces --watch -l tensor-fusion.ai/component=worker \
                      --field-selector spec.nodeName=$GPU_NODE_NAME \
                      -o jsonpath='{.metadata.uid} {.metadata.annotations.tensor-fusion\.ai/gpu-ids}{"\n"}' |
                      while read -r pod gpus; do [ -e $pod ] || echo ${gpus:-none} >$pod; done &
                    trap exit TERM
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
              # Asks the hypervisor for its GPUs, and tells them to whoever connects.
              - name: tensorfusion-worker
                env:
                  - { name: VERSION, value: '1' }
                  - { name: LD_PRELOAD, value: '' }
                  - { name: POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
                command: [bash, -c]
                args:
                  - |
                    cd /tmp && hypervisor=$HYPERVISOR_IP:$HYPERVISOR_PORT
                    until curl -fso gpus $hypervisor/$POD_UID; do sleep 1; done
                    echo worker $VERSION found hypervisor $(curl -fs $hypervisor/readyz)
                    trap exit TERM
                    python -m http.server 8000 & wait
                readinessProbe:
                  httpGet: { path: /gpus, port: 8000 }
                  periodSeconds: 1
    client:
      remoteModeImage: muster.local/ray:2.61.0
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
        # Does what the client's library would: asks Muster for its worker, and connects.
        - name: app
          image: muster.local/ray:2.61.0
          command: [bash, -c]
          args:
            - |
              echo client $(cat $TF_PREPEND_PATH/version)
              token=$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)
              until url=$(curl -fsS -H "Authorization: Bearer $token" "$TENSOR_FUSION_OPERATOR_GET_CONNECTION_URL"); do sleep 1; done
              IFS=+ read -r _ address port worker <<<"$url"
              echo connected to ${worker%-*} on $(curl -fsS $address:$port/gpus)
              trap exit TERM
              sleep infinity & wait
