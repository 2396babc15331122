# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpunodes.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Cluster
  names:
    kind: GPUNode
    listKind: GPUNodeList
    plural: gpunodes
    singular: gpunode
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: GPU Count
          type: integer
          jsonPath: .status.totalGPUs
        - name: Total TFlops
          type: string
          jsonPath: .status.totalTFlops
        - name: Total VRAM
          type: string
          jsonPath: .status.totalVRAM
        - name: Virtual TFlops
          type: string
          jsonPath: .status.virtualTFlops
        - name: Virtual VRAM
          type: string
          jsonPath: .status.virtualVRAM
        - name: Available TFlops
          type: string
          jsonPath: .status.availableTFlops
        - name: Available VRAM
          type: string
          jsonPath: .status.availableVRAM
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A Node in a GPUPool. It owns the hypervisor pod.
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
                manageMode:
                  default: AutoSelect
                  description: An AutoSelect node leaves its pool when it no longer matches the pool's selector.
                  type: string
                  enum:
                    - Manual
                    - AutoSelect
                    - Provisioned
                gpuCardIndices:
                  description: Which cards to use. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                costPerHour:
                  description: The machine's price. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                cloudVendorParam:
                  description: How the machine was bought. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                phase:
                  default: Pending
                  description: Running when it has GPUs and a ready hypervisor.
                  type: string
                  enum:
                    - Pending
                    - Provisioning
                    - Migrating
                    - Running
                    - Succeeded
                    - Failed
                    - Unknown
                    - Destroying
                conditions:
                  description: Why it is stuck, if it is.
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
                totalGPUs:
                  description: How many GPUs it has.
                  type: integer
                  format: int32
                managedGPUs:
                  description: How many of them are in the pool.
                  type: integer
                  format: int32
                managedGPUDeviceIDs:
                  description: Their UUIDs, from discovery.
                  type: array
                  items:
                    type: string
                nodeInfo:
                  description: From discovery.
                  type: object
                  properties:
                    ramSize:
                      description: The host's memory.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    dataDiskSize:
                      description: The host's disk.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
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
                allocationInfo:
                  description: Which workloads hold GPUs here.
                  x-kubernetes-preserve-unknown-fields: true
                hypervisorStatus:
                  description: The hypervisor's own report. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                loadedModels:
                  description: Models held in GPU memory. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
                observedGeneration:
                  description: The generation last seen. This is TensorFusion's; Muster keeps it and does not act on it.
                  x-kubernetes-preserve-unknown-fields: true
