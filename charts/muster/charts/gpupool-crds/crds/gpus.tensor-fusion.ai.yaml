# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpus.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Cluster
  names:
    kind: GPU
    listKind: GPUList
    plural: gpus
    singular: gpu
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: GPU Model
          type: string
          jsonPath: .status.gpuModel
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Total TFlops
          type: string
          jsonPath: .status.capacity.tflops
        - name: Total VRAM
          type: string
          jsonPath: .status.capacity.vram
        - name: Available TFlops
          type: string
          jsonPath: .status.available.tflops
        - name: Available VRAM
          type: string
          jsonPath: .status.available.vram
        - name: Device UUID
          type: string
          jsonPath: .status.uuid
        - name: Used By
          type: string
          jsonPath: .status.usedBy
        - name: Node
          type: string
          jsonPath: .status.nodeSelector
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: One device, as written by the discovery Job.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties: {}
            status:
              type: object
              properties:
                phase:
                  default: Pending
                  description: Running while its node's hypervisor is ready.
                  type: string
                  enum:
                    - Pending
                    - Provisioning
                    - Running
                    - Unknown
                    - Destroying
                    - Migrating
                capacity:
                  description: All that it has.
                  type: object
                  required:
                    - tflops
                    - vram
                  properties: &a1
                    tflops:
                      anyOf: [{type: integer}, {type: string}]
                      description: Compute, in FP16 TFLOPS.
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    vram:
                      anyOf: [{type: integer}, {type: string}]
                      description: GPU memory, in bytes.
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                available:
                  description: Its capacity less the requests of the pods that hold it.
                  type: object
                  required:
                    - tflops
                    - vram
                  properties: *a1
                uuid:
                  description: The device's UUID.
                  type: string
                gpuModel:
                  description: The device's model.
                  type: string
                nodeSelector:
                  description: The labels that find its Node.
                  type: object
                  additionalProperties:
                    type: string
                message:
                  description: What is wrong, if anything.
                  type: string
                usedBy:
                  description: Unless this is tensor-fusion, a device plugin has handed it out.
                  x-kubernetes-preserve-unknown-fields: true
                runningApps:
                  description: Which workloads hold it.
                  x-kubernetes-preserve-unknown-fields: true
