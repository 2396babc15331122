# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpupools.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Cluster
  names:
    kind: GPUPool
    listKind: GPUPoolList
    plural: gpupools
    singular: gpupool
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Total Nodes
          type: integer
          jsonPath: .status.totalNodes
        - name: Total GPU
          type: integer
          jsonPath: .status.totalGPUs
        - name: Hypervisor
          type: integer
          jsonPath: .status.componentStatus.hypervisorUpdateProgress
        - name: Worker
          type: integer
          jsonPath: .status.componentStatus.workerUpdateProgress
        - name: Client
          type: integer
          jsonPath: .status.componentStatus.clientUpdateProgress
        - name: Total Tflops
          type: string
          jsonPath: .status.totalTFlops
        - name: Total VRAM
          type: string
          jsonPath: .status.totalVRAM
        - name: Available Tflops
          type: string
          jsonPath: .status.availableTFlops
          priority: 1
        - name: Available VRAM
          type: string
          jsonPath: .status.availableVRAM
          priority: 1
        - name: TFlops Oversubscription
          type: string
          jsonPath: .spec.capacityConfig.oversubscription.tflopsOversellRatio
          priority: 1
        - name: Default Scheduling Strategy
          type: string
          jsonPath: .spec.schedulingConfigTemplate
          priority: 1
        - name: Mode
          type: string
          jsonPath: .status.mode
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A set of GPU nodes, and the hypervisor, worker and client that run on them.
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
                componentConfig:
                  description: What runs in the pool. It is required.
                  type: object
                  properties:
                    hypervisor:
                      description: The agent on each GPU node.
                      type: object
                      properties: {image: {description: The hypervisor's image., type: string}, vectorImage: {description: The metrics sidecar's image., type: string}, portNumber: {default: 8000, description: The host port that the hypervisor listens on., type: integer, minimum: 0, maximum: 65535, format: int32}, podTemplate: {description: "Shaped like a PodTemplate: the pod is under `template`.", x-kubernetes-preserve-unknown-fields: true}, enableVector: {description: Adds the metrics sidecar., type: boolean}}
                    worker:
                      description: The pods that serve GPUs to remote clients.
                      type: object
                      properties: {image: {description: The worker's image., type: string}, podTemplate: {description: "Shaped like a PodTemplate: the pod is under `template`.", x-kubernetes-preserve-unknown-fields: true}}
                    client:
                      description: What is injected into pods that ask for a GPU.
                      type: object
                      properties: {remoteModeImage: {description: The image that supplies the libraries of a remote-mode client., type: string}, embeddedModeImage: {description: The image that supplies the libraries of a local-mode client., type: string}, operatorEndpoint: {description: "The URL at which remote-mode clients ask for their workers. By default, Muster's own.", type: string}, patchToPod: {description: A strategic merge patch to a remote-mode pod., x-kubernetes-preserve-unknown-fields: true}, patchToContainer: {description: A strategic merge patch to each injected container of a remote-mode pod., x-kubernetes-preserve-unknown-fields: true}, patchToEmbeddedWorkerContainer: {description: A strategic merge patch to each injected container of a local-mode pod., x-kubernetes-preserve-unknown-fields: true}, patchEmbeddedWorkerToPod: {description: A strategic merge patch to a local-mode pod., x-kubernetes-preserve-unknown-fields: true}}
                    nodeDiscovery:
                      description: The Job that lists a node's GPUs. Without it there are none to allocate.
                      type: object
                      properties: {image: {description: The discovery Job's image., type: string}, podTemplate: {description: "Shaped like a PodTemplate: the pod is under `template`.", x-kubernetes-preserve-unknown-fields: true}}
                nodeManagerConfig:
                  description: Which nodes belong, and how changes are rolled out.
                  type: object
                  properties:
                    provisioningMode:
                      default: AutoSelect
                      description: Muster selects existing nodes, and buys none in any mode.
                      type: string
                      enum: [Provisioned, AutoSelect, Karpenter]
                    nodeSelector:
                      description: Which Nodes join. Without it, none does.
                      type: object
                      required: [nodeSelectorTerms]
                      properties: {nodeSelectorTerms: {type: array, items: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchFields: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}}}
                    nodePoolRollingUpdatePolicy:
                      description: Without it, nothing is rolled.
                      type: object
                      properties: {autoUpdateHypervisor: {description: Rolls a changed hypervisor config out to running nodes., type: boolean}, autoUpdateWorker: {description: Rolls a changed worker config out to running workloads., type: boolean}, autoUpdateClient: {description: Rolls a changed client config out to running pods., type: boolean}, batchPercentage: {default: 100, description: "The share of targets in each batch, from 1 to 100.", type: integer, minimum: 0, maximum: 100, format: int32}, batchInterval: {default: 1s, description: The pause between a healthy batch and the next., type: string}, maxDuration: {default: 10m, description: How long a batch may take before it is reported as overdue., type: string}, maintenanceWindow: {description: A batch starts only in a minute that one of the lines matches., type: object, properties: {includes: {description: "Cron lines, in UTC unless they start with CRON_TZ=<zone>.", type: array, items: {type: string}}}}}
                    nodeProvisioner:
                      description: Which machines to buy. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                    nodeCompaction:
                      description: When to give up idle machines. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                capacityConfig:
                  description: The pool's capacity.
                  type: object
                  properties:
                    minResources:
                      description: If it asks for anything, a pool with no nodes is not Running.
                      type: object
                      properties: {tflops: {description: Compute., anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, vram: {description: GPU memory., anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, cpu: {description: Cores., anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, memory: {description: Host memory., anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}
                    maxResources:
                      description: The most to buy. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                    warmResources:
                      description: What to keep idle. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                    oversubscription:
                      description: How the virtual capacity in status is reckoned.
                      type: object
                      properties: {tflopsOversellRatio: {default: 500, description: "Virtual compute, in percent of real.", type: integer, minimum: 100, maximum: 100000, format: int32}, vramExpandToHostMem: {default: 50, description: The share of the host's memory that counts as virtual GPU memory., type: integer, minimum: 0, maximum: 100, format: int32}, vramExpandToHostDisk: {default: 70, description: The share of the host's disk that counts as virtual GPU memory., type: integer, minimum: 0, maximum: 100, format: int32}}
                qosConfig:
                  description: Quality of service.
                  type: object
                  properties:
                    defaultQoS:
                      description: For clients that name none and whose limits exceed their requests.
                      type: string
                      enum: [low, medium, high, critical]
                    definitions:
                      description: Priorities by level. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                    pricing:
                      description: Prices by level. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                    evictionProtectionPriceRatio:
                      description: The surcharge for protection from eviction. This is TensorFusion's; Muster keeps it and does not act on it.
                      x-kubernetes-preserve-unknown-fields: true
                schedulingConfigTemplate:
                  description: A SchedulingConfigTemplate, whose `placement.mode` places shares and whose `hypervisor` part is passed to new hypervisors.
                  type: string
            status:
              type: object
              properties:
                phase:
                  description: Running when every node is.
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Updating
                    - Destroying
                    - Unknown
                conditions:
                  description: Each rollout, and what blocks it.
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
                componentStatus:
                  description: How far each rollout is.
                  type: object
                  properties:
                    hypervisor:
                      description: The hash of the desired hypervisor config.
                      type: string
                    hypervisorUpdateProgress:
                      description: The percentage of targets that have it.
                      type: integer
                      format: int32
                    hypervisorConfigSynced:
                      description: True once all targets have it.
                      type: boolean
                    worker:
                      description: The hash of the desired worker config.
                      type: string
                    workerUpdateProgress:
                      description: The percentage of targets that have it.
                      type: integer
                      format: int32
                    workerConfigSynced:
                      description: True once all targets have it.
                      type: boolean
                    client:
                      description: The hash of the desired client config.
                      type: string
                    clientUpdateProgress:
                      description: The percentage of targets that have it.
                      type: integer
                      format: int32
                    clientConfigSynced:
                      description: True once all targets have it.
                      type: boolean
                totalNodes:
                  description: How many nodes belong.
                  type: integer
                  format: int32
                readyNodes:
                  description: How many are Running.
                  type: integer
                  format: int32
                notReadyNodes:
                  description: How many are not.
                  type: integer
                  format: int32
                totalGPUs:
                  description: How many GPUs they have.
                  type: integer
                  format: int32
                totalTFlops:
                  description: The compute of all GPUs.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                totalVRAM:
                  description: The memory of all GPUs.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                virtualTFlops:
                  description: The compute on offer after oversubscription.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                virtualVRAM:
                  description: The GPU memory on offer after oversubscription.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                availableTFlops:
                  description: The compute that the GPU objects report as free.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                availableVRAM:
                  description: The memory that the GPU objects report as free.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                virtualAvailableTFlops:
                  description: Virtual compute less the pods' limits.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                virtualAvailableVRAM:
                  description: Virtual GPU memory less the pods' limits.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                cluster:
                  description: The TensorFusionCluster. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                runningAppsCnt:
                  description: How many workloads hold GPUs. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                provisioningPhase:
                  description: How far buying machines is. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                budgetExceeded:
                  description: Which budget is spent. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                lastCompactionTime:
                  description: When idle machines were last given up. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                savedCostsPerMonth:
                  description: Savings so far. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                potentialSavingsPerMonth:
                  description: Possible savings. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
