# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tensorfusionconnections.tensor-fusion.ai
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tensor-fusion.ai
  scope: Namespaced
  names:
    kind: TensorFusionConnection
    listKind: TensorFusionConnectionList
    plural: tensorfusionconnections
    singular: tensorfusionconnection
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Worker Name
          type: string
          jsonPath: .status.workerName
        - name: Workload Name
          type: string
          jsonPath: .spec.workloadName
        - name: Client Pod
          type: string
          jsonPath: .spec.clientPod
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: The link between a client pod and its worker.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - workloadName
                - clientPod
              properties:
                workloadName:
                  type: string
                  description: The TensorFusionWorkload that serves it.
                clientPod:
                  type: string
                  description: The pod that it is for.
            status:
              type: object
              properties:
                phase:
                  description: Running once its worker is ready, else Pending.
                  type: string
                workerName:
                  description: The worker's pod.
                  type: string
                connectionURL:
                  description: Where the client finds its worker.
                  type: string
