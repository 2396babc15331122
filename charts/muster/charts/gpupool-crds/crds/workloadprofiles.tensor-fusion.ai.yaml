# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadprofiles.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Namespaced
  names:
    kind: WorkloadProfile
    listKind: WorkloadProfileList
    plural: workloadprofiles
    singular: workloadprofile
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A share of a GPU that client pods can ask for by name.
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
              properties: {}
