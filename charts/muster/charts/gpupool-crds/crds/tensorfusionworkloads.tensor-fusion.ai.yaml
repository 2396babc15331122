# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tensorfusionworkloads.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Namespaced
  names:
    kind: TensorFusionWorkload
    listKind: TensorFusionWorkloadList
    plural: tensorfusionworkloads
    singular: tensorfusionworkload
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Replicas
          type: integer
          jsonPath: .spec.replicas
        - name: Worker Count
          type: integer
          jsonPath: .status.workerCount
        - name: Ready Workers
          type: integer
          jsonPath: .status.readyWorkers
        - name: Pool Name
          type: string
          jsonPath: .spec.poolName
        - name: QoS
          type: string
          jsonPath: .spec.qos
        - name: Pod Template Hash
          type: string
          jsonPath: .status.podTemplateHash
          priority: 1
        - name: Is Local GPU
          type: boolean
          jsonPath: .spec.isLocalGPU
          priority: 1
        - name: GPU Number
          type: integer
          jsonPath: .spec.gpuCount
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: The worker pods that serve GPUs to a set of clients.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                replicas:
                  description: How many workers. Without it, there is one for each client.
                  type: integer
                  format: int32
                poolName:
                  description: The GPUPool. Without it, the default pool.
                  type: string
                resources:
                  description: Each worker's share of a GPU.
                  type: object
                  required:
                    - requests
                    - limits
                  properties:
                    requests:
                      type: object
                      required: [tflops, vram]
                      description: What each worker is sure of.
                      properties: &a1 {tflops: {anyOf: [{type: integer}, {type: string}], description: "Compute, in FP16 TFLOPS.", x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, vram: {anyOf: [{type: integer}, {type: string}], description: "GPU memory, in bytes.", x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}
                    limits:
                      type: object
                      required: [tflops, vram]
                      description: The most that each worker may use.
                      properties: *a1
                qos:
                  description: The quality of service; medium if unset.
                  type: string
                  enum:
                    - low
                    - medium
                    - high
                    - critical
                isLocalGPU:
                  description: Clients run on the GPU node themselves, and need no workers.
                  type: boolean
                gpuModel:
                  description: The GPU model to run on.
                  type: string
                gpuCount:
                  description: GPUs for each worker; 1 if unset.
                  type: integer
                  format: int32
                nodeAffinity:
                  description: Where workers may run.
                  type: object
                  properties:
                    preferredDuringSchedulingIgnoredDuringExecution:
                      type: array
                      items: {type: object, required: [preference, weight], properties: {preference: &a2 {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchFields: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}, weight: {type: integer}}}
                    requiredDuringSchedulingIgnoredDuringExecution:
                      type: object
                      required: [nodeSelectorTerms]
                      properties: {nodeSelectorTerms: {type: array, items: *a2}}
                autoScalingConfig:
                  description: Autoscaling of replicas and shares. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                phase:
                  description: Running when all workers are ready.
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Failed
                    - Unknown
                conditions:
                  description: Whether it is ready, and why not.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type: {type: string, description: What the condition is about.}
                      status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                      reason: {type: string, description: "Why, in one CamelCase word."}
                      message: {type: string, description: "Why, for people."}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                      observedGeneration: {description: The generation of the spec that it describes., type: integer, format: int64}
                workerCount:
                  description: How many workers exist.
                  type: integer
                  format: int32
                readyWorkers:
                  description: How many are ready.
                  type: integer
                  format: int32
                podTemplateHash:
                  description: The revision that its workers should have.
                  type: string
                recommendation:
                  description: The autoscaler's advice. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                appliedRecommendedReplicas:
                  description: Replicas that follow the advice. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                activeCronScalingRule:
                  description: The scaling rule in force. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
