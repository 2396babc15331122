# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mpijobs.kubeflow.org
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kubeflow.org
  scope: Namespaced
  names:
    kind: MPIJob
    listKind: MPIJobList
    plural: mpijobs
    singular: mpijob
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: State
          type: string
          jsonPath: .status.conditions[-1:].type
        - name: Runtime
          type: string
          jsonPath: .spec.runtime
          priority: 1
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: "An MPI program: a launcher that runs mpirun, and the workers on which it starts the ranks."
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
                - mpiReplicaSpecs
              properties:
                mpiReplicaSpecs: &a12
                  type: object
                  description: "The roles: Launcher and, optionally, Worker."
                  additionalProperties:
                    type: object
                    properties:
                      replicas: {description: How many pods. The launcher has 1; workers default to 0., type: integer, format: int32}
                      restartPolicy: {description: "Never or OnFailure; in v1 also Always, or ExitCode, which replaces a pod that exits with 128 to 255.", type: string}
                      template: {description: The pods. The first container is the one that runs MPI., type: object, properties: {metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, required: [containers], properties: {activeDeadlineSeconds: {type: integer}, affinity: {type: object, properties: {nodeAffinity: {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [preference, weight], properties: {preference: &a1 {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchFields: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: object, required: [nodeSelectorTerms], properties: {nodeSelectorTerms: {type: array, items: *a1}}}}}, podAffinity: &a3 {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [podAffinityTerm, weight], properties: {podAffinityTerm: &a2 {type: object, required: [topologyKey], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, mismatchLabelKeys: {type: array, items: {type: string}}, namespaceSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, namespaces: {type: array, items: {type: string}}, topologyKey: {type: string}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: *a2}}}, podAntiAffinity: *a3}}, automountServiceAccountToken: {type: boolean}, containers: &a10 {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: &a6 {type: array, items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}, valueFrom: {type: object, properties: {configMapKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}, fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, fileKeyRef: {type: object, required: [key, path, volumeName], properties: {key: {type: string}, optional: {type: boolean}, path: {type: string}, volumeName: {type: string}}}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}, secretKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}}}}}}, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: &a7 {type: object, properties: {postStart: &a4 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, sleep: {type: object, required: [seconds], properties: {seconds: {type: integer}}}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}}}, preStop: *a4, stopSignal: {type: string}}}, livenessProbe: &a5 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, failureThreshold: {type: integer}, grpc: {type: object, required: [port], properties: {port: {type: integer}, service: {type: string}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, initialDelaySeconds: {type: integer}, periodSeconds: {type: integer}, successThreshold: {type: integer}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}, terminationGracePeriodSeconds: {type: integer}, timeoutSeconds: {type: integer}}}, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: &a8 {type: object, properties: {claims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, request: {type: string}}}}, limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: &a9 {type: object, properties: {allowPrivilegeEscalation: {type: boolean}, appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, capabilities: {type: object, properties: {add: {type: array, items: {type: string}}, drop: {type: array, items: {type: string}}}}, privileged: {type: boolean}, procMount: {type: string}, readOnlyRootFilesystem: {type: boolean}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, dnsConfig: {type: object, properties: {nameservers: {type: array, items: {type: string}}, options: {type: array, items: {type: object, properties: {name: {type: string}, value: {type: string}}}}, searches: {type: array, items: {type: string}}}}, dnsPolicy: {type: string}, enableServiceLinks: {type: boolean}, ephemeralContainers: {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: *a6, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: *a7, livenessProbe: *a5, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: *a9, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, targetContainerName: {type: string}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, hostAliases: {type: array, items: {type: object, required: [ip], properties: {hostnames: {type: array, items: {type: string}}, ip: {type: string}}}}, hostIPC: {type: boolean}, hostNetwork: {type: boolean}, hostPID: {type: boolean}, hostUsers: {type: boolean}, hostname: {type: string}, hostnameOverride: {type: string}, imagePullSecrets: {type: array, items: {type: object, properties: {name: {type: string}}}}, initContainers: *a10, nodeName: {type: string}, nodeSelector: {type: object, additionalProperties: {type: string}}, os: {type: object, required: [name], properties: {name: {type: string}}}, overhead: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, preemptionPolicy: {type: string}, priority: {type: integer}, priorityClassName: {type: string}, readinessGates: {type: array, items: {type: object, required: [conditionType], properties: {conditionType: {type: string}}}}, resourceClaims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, resourceClaimName: {type: string}, resourceClaimTemplateName: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, runtimeClassName: {type: string}, schedulerName: {type: string}, schedulingGates: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}, schedulingGroup: {type: object, properties: {podGroupName: {type: string}}}, securityContext: {type: object, properties: {appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, fsGroup: {type: integer}, fsGroupChangePolicy: {type: string}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxChangePolicy: {type: string}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, supplementalGroups: {type: array, items: {type: integer}}, supplementalGroupsPolicy: {type: string}, sysctls: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, serviceAccount: {type: string}, serviceAccountName: {type: string}, setHostnameAsFQDN: {type: boolean}, shareProcessNamespace: {type: boolean}, subdomain: {type: string}, terminationGracePeriodSeconds: {type: integer}, tolerations: {type: array, items: {type: object, properties: {effect: {type: string}, key: {type: string}, operator: {type: string}, tolerationSeconds: {type: integer}, value: {type: string}}}}, topologySpreadConstraints: {type: array, items: {type: object, required: [maxSkew, topologyKey, whenUnsatisfiable], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, maxSkew: {type: integer}, minDomains: {type: integer}, nodeAffinityPolicy: {type: string}, nodeTaintsPolicy: {type: string}, topologyKey: {type: string}, whenUnsatisfiable: {type: string}}}}, volumes: {type: array, items: {type: object, required: [name], properties: {awsElasticBlockStore: {type: object, required: [volumeID], properties: {fsType: {type: string}, partition: {type: integer}, readOnly: {type: boolean}, volumeID: {type: string}}}, azureDisk: {type: object, required: [diskName, diskURI], properties: {cachingMode: {type: string}, diskName: {type: string}, diskURI: {type: string}, fsType: {type: string}, kind: {type: string}, readOnly: {type: boolean}}}, azureFile: {type: object, required: [secretName, shareName], properties: {readOnly: {type: boolean}, secretName: {type: string}, shareName: {type: string}}}, cephfs: {type: object, required: [monitors], properties: {monitors: {type: array, items: {type: string}}, path: {type: string}, readOnly: {type: boolean}, secretFile: {type: string}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, cinder: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeID: {type: string}}}, configMap: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, csi: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, nodePublishSecretRef: {type: object, properties: {name: {type: string}}}, readOnly: {type: boolean}, volumeAttributes: {type: object, additionalProperties: {type: string}}}}, downwardAPI: {type: object, properties: {defaultMode: {type: integer}, items: &a11 {type: array, items: {type: object, required: [path], properties: {fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, mode: {type: integer}, path: {type: string}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}}}}}}, emptyDir: {type: object, properties: {medium: {type: string}, sizeLimit: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}, ephemeral: {type: object, properties: {volumeClaimTemplate: {type: object, required: [spec], properties: {metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, properties: {accessModes: {type: array, items: {type: string}}, dataSource: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}}}, dataSourceRef: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}, namespace: {type: string}}}, resources: {type: object, properties: {limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, selector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, storageClassName: {type: string}, volumeAttributesClassName: {type: string}, volumeMode: {type: string}, volumeName: {type: string}}}}}}}, fc: {type: object, properties: {fsType: {type: string}, lun: {type: integer}, readOnly: {type: boolean}, targetWWNs: {type: array, items: {type: string}}, wwids: {type: array, items: {type: string}}}}, flexVolume: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, options: {type: object, additionalProperties: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}}}, flocker: {type: object, properties: {datasetName: {type: string}, datasetUUID: {type: string}}}, gcePersistentDisk: {type: object, required: [pdName], properties: {fsType: {type: string}, partition: {type: integer}, pdName: {type: string}, readOnly: {type: boolean}}}, gitRepo: {type: object, required: [repository], properties: {directory: {type: string}, repository: {type: string}, revision: {type: string}}}, glusterfs: {type: object, required: [endpoints, path], properties: {endpoints: {type: string}, path: {type: string}, readOnly: {type: boolean}}}, hostPath: {type: object, required: [path], properties: {path: {type: string}, type: {type: string}}}, image: {type: object, properties: {pullPolicy: {type: string}, reference: {type: string}}}, iscsi: {type: object, required: [iqn, lun, targetPortal], properties: {chapAuthDiscovery: {type: boolean}, chapAuthSession: {type: boolean}, fsType: {type: string}, initiatorName: {type: string}, iqn: {type: string}, iscsiInterface: {type: string}, lun: {type: integer}, portals: {type: array, items: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, targetPortal: {type: string}}}, name: {type: string}, nfs: {type: object, required: [path, server], properties: {path: {type: string}, readOnly: {type: boolean}, server: {type: string}}}, persistentVolumeClaim: {type: object, required: [claimName], properties: {claimName: {type: string}, readOnly: {type: boolean}}}, photonPersistentDisk: {type: object, required: [pdID], properties: {fsType: {type: string}, pdID: {type: string}}}, portworxVolume: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, volumeID: {type: string}}}, projected: {type: object, properties: {defaultMode: {type: integer}, sources: {type: array, items: {type: object, properties: {clusterTrustBundle: {type: object, required: [path], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, name: {type: string}, optional: {type: boolean}, path: {type: string}, signerName: {type: string}}}, configMap: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, downwardAPI: {type: object, properties: {items: *a11}}, podCertificate: {type: object, required: [keyType, signerName], properties: {certificateChainPath: {type: string}, credentialBundlePath: {type: string}, keyPath: {type: string}, keyType: {type: string}, maxExpirationSeconds: {type: integer}, signerName: {type: string}, userAnnotations: {type: object, additionalProperties: {type: string}}}}, secret: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, serviceAccountToken: {type: object, required: [path], properties: {audience: {type: string}, expirationSeconds: {type: integer}, path: {type: string}}}}}}}}, quobyte: {type: object, required: [registry, volume], properties: {group: {type: string}, readOnly: {type: boolean}, registry: {type: string}, tenant: {type: string}, user: {type: string}, volume: {type: string}}}, rbd: {type: object, required: [image, monitors], properties: {fsType: {type: string}, image: {type: string}, keyring: {type: string}, monitors: {type: array, items: {type: string}}, pool: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, scaleIO: {type: object, required: [gateway, secretRef, system], properties: {fsType: {type: string}, gateway: {type: string}, protectionDomain: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, sslEnabled: {type: boolean}, storageMode: {type: string}, storagePool: {type: string}, system: {type: string}, volumeName: {type: string}}}, secret: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, optional: {type: boolean}, secretName: {type: string}}}, storageos: {type: object, properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeName: {type: string}, volumeNamespace: {type: string}}}, vsphereVolume: {type: object, required: [volumePath], properties: {fsType: {type: string}, storagePolicyID: {type: string}, storagePolicyName: {type: string}, volumePath: {type: string}}}}}}, workloadRef: {type: object, properties: {name: {type: string}, podGroup: {type: string}, podGroupReplicaKey: {type: string}}}}}}}
                runPolicy: &a13
                  description: Limits, clean-up, suspension and gang scheduling.
                  type: object
                  properties:
                    cleanPodPolicy:
                      description: "Which pods to delete at the end: None (default), Running or All."
                      type: string
                    ttlSecondsAfterFinished:
                      description: This long after the end, v1 deletes the MPIJob and v2beta1 its launcher Job.
                      type: integer
                      format: int32
                    activeDeadlineSeconds:
                      description: Fails the job once it has been active for this long.
                      type: integer
                      format: int64
                    backoffLimit:
                      description: "Retries before the job fails. Default: no limit in v1, 6 in v2beta1."
                      type: integer
                      format: int32
                    schedulingPolicy:
                      description: For the gang scheduler.
                      type: object
                      properties: {minAvailable: {description: "How many pods must be placed at once. Default: all of them.", type: integer, format: int32}, queue: {description: The gang scheduler's queue., type: string}, minResources: {description: Reserved in place of what the pods request., type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, priorityClass: {description: The gang's PriorityClass., type: string}, scheduleTimeoutSeconds: {description: How long part of the gang may hold nodes while it waits., type: integer, format: int32}}
                    suspend:
                      default: false
                      description: Deletes the pods, and makes none until it is false again.
                      type: boolean
                    managedBy:
                      description: kueue.x-k8s.io/multikueue leaves the job to Kueue.
                      type: string
                slotsPerWorker:
                  type: integer
                  format: int32
                  description: "Ranks per worker. Default: 1."
                cleanPodPolicy:
                  description: "v1: an older place for runPolicy.cleanPodPolicy, which wins."
                  type: string
                mainContainer:
                  description: "v1: the workers' container that runs the ranks."
                  type: string
                mpiImplementation:
                  type: string
                  enum:
                    - OpenMPI
                    - Intel
                    - MPICH
                  description: "v2beta1: which MPI the image has."
                sshAuthMountPath:
                  type: string
                  description: "v2beta1: where the SSH keys are mounted."
                launcherCreationPolicy:
                  type: string
                  description: "v2beta1: AtStartup, or WaitForWorkersReady."
                runLauncherAsWorker:
                  type: boolean
                  description: "v2beta1: the launcher runs ranks too."
                runtime:
                  default: v1
                  type: string
                  enum:
                    - v1
                    - v2beta1
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: runtime is immutable; create the job again to change it
                  description: "How ranks are started: v1 by kubectl exec, v2beta1 by SSH. Default: the apiVersion at creation."
            status: &a14
              type: object
              properties:
                conditions:
                  description: The last one is the latest change.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type: {type: string, description: "Created, Running, Restarting, Suspended, Succeeded, Failed or Stalled."}
                      status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                      reason: {description: "Why, in one CamelCase word.", type: string}
                      message: {description: "Why, for people.", type: string}
                      lastUpdateTime: {description: When the status or the reason last changed., type: string, format: date-time}
                      lastTransitionTime: {description: When the status last changed., type: string, format: date-time}
                replicaStatuses:
                  description: Pod counts, by role.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      active: {description: Pods that are running., type: integer, format: int32}
                      succeeded: {description: Pods that succeeded., type: integer, format: int32}
                      failed: {description: Pods that failed., type: integer, format: int32}
                      selector: {description: Never set., type: string}
                      labelSelector: {description: Never set., type: object, properties: {matchLabels: {description: Labels and their values., type: object, additionalProperties: {type: string}}, matchExpressions: {description: Rules for labels., type: array, items: {type: object, required: [key, operator], properties: {key: {type: string, description: A label.}, operator: {type: string, description: How it is compared.}, values: {description: What it is compared with., type: array, items: {type: string}}}}}}}
                startTime:
                  description: When the job started, or last resumed.
                  type: string
                  format: date-time
                completionTime:
                  description: When the job succeeded or failed.
                  type: string
                  format: date-time
                lastReconcileTime:
                  description: Never set.
                  type: string
                  format: date-time
    - name: v2beta1
      served: true
      storage: false
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: State
          type: string
          jsonPath: .status.conditions[-1:].type
        - name: Runtime
          type: string
          jsonPath: .spec.runtime
          priority: 1
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: "An MPI program: a launcher that runs mpirun, and the workers on which it starts the ranks."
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
                - mpiReplicaSpecs
              properties:
                mpiReplicaSpecs: *a12
                runPolicy: *a13
                slotsPerWorker:
                  default: 1
                  type: integer
                  format: int32
                  description: "Ranks per worker. Default: 1."
                cleanPodPolicy:
                  description: "v1: an older place for runPolicy.cleanPodPolicy, which wins."
                  type: string
                mainContainer:
                  description: "v1: the workers' container that runs the ranks."
                  type: string
                mpiImplementation:
                  default: OpenMPI
                  type: string
                  enum:
                    - OpenMPI
                    - Intel
                    - MPICH
                  description: "v2beta1: which MPI the image has."
                sshAuthMountPath:
                  default: /root/.ssh
                  type: string
                  description: "v2beta1: where the SSH keys are mounted."
                launcherCreationPolicy:
                  default: AtStartup
                  type: string
                  description: "v2beta1: AtStartup, or WaitForWorkersReady."
                runLauncherAsWorker:
                  default: false
                  type: boolean
                  description: "v2beta1: the launcher runs ranks too."
                runtime:
                  default: v2beta1
                  type: string
                  enum:
                    - v1
                    - v2beta1
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: runtime is immutable; create the job again to change it
                  description: "How ranks are started: v1 by kubectl exec, v2beta1 by SSH. Default: the apiVersion at creation."
            status: *a14
