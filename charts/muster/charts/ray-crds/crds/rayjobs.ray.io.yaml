# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rayjobs.ray.io
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: ray.io
  scope: Namespaced
  names:
    kind: RayJob
    listKind: RayJobList
    plural: rayjobs
    singular: rayjob
    categories:
      - all
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: job status
          type: string
          jsonPath: .status.jobStatus
        - name: deployment status
          type: string
          jsonPath: .status.jobDeploymentStatus
        - name: ray cluster name
          type: string
          jsonPath: .status.rayClusterName
        - name: start time
          type: string
          jsonPath: .status.startTime
        - name: end time
          type: string
          jsonPath: .status.endTime
        - name: age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema: &a25
        openAPIV3Schema:
          type: object
          description: Runs one Ray job, on a cluster made for it or on an existing one.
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
                entrypoint:
                  description: The shell command that Ray runs on the cluster.
                  type: string
                runtimeEnvYAML:
                  description: The job's Ray runtime environment, as a YAML mapping.
                  type: string
                metadata:
                  description: Stored with the job in Ray.
                  type: object
                  additionalProperties:
                    type: string
                jobId:
                  description: Ray's submission ID, generated for each attempt if unset. In InteractiveMode, the job to follow.
                  type: string
                entrypointNumCpus:
                  description: CPUs that Ray reserves for the entrypoint.
                  type: number
                entrypointNumGpus:
                  description: GPUs that Ray reserves for the entrypoint.
                  type: number
                entrypointResources:
                  description: Custom resources that Ray reserves for the entrypoint, as a JSON object.
                  type: string
                rayClusterSpec:
                  description: The cluster to create for each attempt. Edits do not reach a cluster that exists.
                  type: object
                  required:
                    - headGroupSpec
                  properties:
                    headGroupSpec:
                      type: object
                      required: [template]
                      description: The head node and its Service.
                      properties: {template: &a12 {description: The pod. Its first container runs Ray., type: object, properties: &a22 {metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, required: [containers], properties: {activeDeadlineSeconds: {type: integer}, affinity: {type: object, properties: {nodeAffinity: {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [preference, weight], properties: {preference: &a1 {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchFields: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: object, required: [nodeSelectorTerms], properties: {nodeSelectorTerms: {type: array, items: *a1}}}}}, podAffinity: &a3 {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [podAffinityTerm, weight], properties: {podAffinityTerm: &a2 {type: object, required: [topologyKey], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, mismatchLabelKeys: {type: array, items: {type: string}}, namespaceSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, namespaces: {type: array, items: {type: string}}, topologyKey: {type: string}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: *a2}}}, podAntiAffinity: *a3}}, automountServiceAccountToken: {type: boolean}, containers: &a10 {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: &a6 {type: array, items: &a15 {type: object, required: [name], properties: {name: {type: string}, value: {type: string}, valueFrom: {type: object, properties: &a16 {configMapKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}, fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, fileKeyRef: {type: object, required: [key, path, volumeName], properties: {key: {type: string}, optional: {type: boolean}, path: {type: string}, volumeName: {type: string}}}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}, secretKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}}}}}}, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: &a7 {type: object, properties: {postStart: &a4 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, sleep: {type: object, required: [seconds], properties: {seconds: {type: integer}}}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}}}, preStop: *a4, stopSignal: {type: string}}}, livenessProbe: &a5 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, failureThreshold: {type: integer}, grpc: {type: object, required: [port], properties: {port: {type: integer}, service: {type: string}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, initialDelaySeconds: {type: integer}, periodSeconds: {type: integer}, successThreshold: {type: integer}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}, terminationGracePeriodSeconds: {type: integer}, timeoutSeconds: {type: integer}}}, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: &a8 {type: object, properties: &a13 {claims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, request: {type: string}}}}, limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: &a9 {type: object, properties: &a14 {allowPrivilegeEscalation: {type: boolean}, appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, capabilities: {type: object, properties: {add: {type: array, items: {type: string}}, drop: {type: array, items: {type: string}}}}, privileged: {type: boolean}, procMount: {type: string}, readOnlyRootFilesystem: {type: boolean}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, dnsConfig: {type: object, properties: {nameservers: {type: array, items: {type: string}}, options: {type: array, items: {type: object, properties: {name: {type: string}, value: {type: string}}}}, searches: {type: array, items: {type: string}}}}, dnsPolicy: {type: string}, enableServiceLinks: {type: boolean}, ephemeralContainers: {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: *a6, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: *a7, livenessProbe: *a5, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: *a9, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, targetContainerName: {type: string}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, hostAliases: {type: array, items: {type: object, required: [ip], properties: {hostnames: {type: array, items: {type: string}}, ip: {type: string}}}}, hostIPC: {type: boolean}, hostNetwork: {type: boolean}, hostPID: {type: boolean}, hostUsers: {type: boolean}, hostname: {type: string}, hostnameOverride: {type: string}, imagePullSecrets: {type: array, items: {type: object, properties: {name: {type: string}}}}, initContainers: *a10, nodeName: {type: string}, nodeSelector: {type: object, additionalProperties: {type: string}}, os: {type: object, required: [name], properties: {name: {type: string}}}, overhead: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, preemptionPolicy: {type: string}, priority: {type: integer}, priorityClassName: {type: string}, readinessGates: {type: array, items: {type: object, required: [conditionType], properties: {conditionType: {type: string}}}}, resourceClaims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, resourceClaimName: {type: string}, resourceClaimTemplateName: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, runtimeClassName: {type: string}, schedulerName: {type: string}, schedulingGates: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}, schedulingGroup: {type: object, properties: {podGroupName: {type: string}}}, securityContext: {type: object, properties: {appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, fsGroup: {type: integer}, fsGroupChangePolicy: {type: string}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxChangePolicy: {type: string}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, supplementalGroups: {type: array, items: {type: integer}}, supplementalGroupsPolicy: {type: string}, sysctls: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, serviceAccount: {type: string}, serviceAccountName: {type: string}, setHostnameAsFQDN: {type: boolean}, shareProcessNamespace: {type: boolean}, subdomain: {type: string}, terminationGracePeriodSeconds: {type: integer}, tolerations: {type: array, items: {type: object, properties: {effect: {type: string}, key: {type: string}, operator: {type: string}, tolerationSeconds: {type: integer}, value: {type: string}}}}, topologySpreadConstraints: {type: array, items: {type: object, required: [maxSkew, topologyKey, whenUnsatisfiable], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, maxSkew: {type: integer}, minDomains: {type: integer}, nodeAffinityPolicy: {type: string}, nodeTaintsPolicy: {type: string}, topologyKey: {type: string}, whenUnsatisfiable: {type: string}}}}, volumes: {type: array, items: {type: object, required: [name], properties: {awsElasticBlockStore: {type: object, required: [volumeID], properties: {fsType: {type: string}, partition: {type: integer}, readOnly: {type: boolean}, volumeID: {type: string}}}, azureDisk: {type: object, required: [diskName, diskURI], properties: {cachingMode: {type: string}, diskName: {type: string}, diskURI: {type: string}, fsType: {type: string}, kind: {type: string}, readOnly: {type: boolean}}}, azureFile: {type: object, required: [secretName, shareName], properties: {readOnly: {type: boolean}, secretName: {type: string}, shareName: {type: string}}}, cephfs: {type: object, required: [monitors], properties: {monitors: {type: array, items: {type: string}}, path: {type: string}, readOnly: {type: boolean}, secretFile: {type: string}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, cinder: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeID: {type: string}}}, configMap: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, csi: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, nodePublishSecretRef: {type: object, properties: {name: {type: string}}}, readOnly: {type: boolean}, volumeAttributes: {type: object, additionalProperties: {type: string}}}}, downwardAPI: {type: object, properties: {defaultMode: {type: integer}, items: &a11 {type: array, items: {type: object, required: [path], properties: {fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, mode: {type: integer}, path: {type: string}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}}}}}}, emptyDir: {type: object, properties: {medium: {type: string}, sizeLimit: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}, ephemeral: {type: object, properties: {volumeClaimTemplate: {type: object, required: [spec], properties: {metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, properties: {accessModes: {type: array, items: {type: string}}, dataSource: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}}}, dataSourceRef: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}, namespace: {type: string}}}, resources: {type: object, properties: {limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, selector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, storageClassName: {type: string}, volumeAttributesClassName: {type: string}, volumeMode: {type: string}, volumeName: {type: string}}}}}}}, fc: {type: object, properties: {fsType: {type: string}, lun: {type: integer}, readOnly: {type: boolean}, targetWWNs: {type: array, items: {type: string}}, wwids: {type: array, items: {type: string}}}}, flexVolume: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, options: {type: object, additionalProperties: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}}}, flocker: {type: object, properties: {datasetName: {type: string}, datasetUUID: {type: string}}}, gcePersistentDisk: {type: object, required: [pdName], properties: {fsType: {type: string}, partition: {type: integer}, pdName: {type: string}, readOnly: {type: boolean}}}, gitRepo: {type: object, required: [repository], properties: {directory: {type: string}, repository: {type: string}, revision: {type: string}}}, glusterfs: {type: object, required: [endpoints, path], properties: {endpoints: {type: string}, path: {type: string}, readOnly: {type: boolean}}}, hostPath: {type: object, required: [path], properties: {path: {type: string}, type: {type: string}}}, image: {type: object, properties: {pullPolicy: {type: string}, reference: {type: string}}}, iscsi: {type: object, required: [iqn, lun, targetPortal], properties: {chapAuthDiscovery: {type: boolean}, chapAuthSession: {type: boolean}, fsType: {type: string}, initiatorName: {type: string}, iqn: {type: string}, iscsiInterface: {type: string}, lun: {type: integer}, portals: {type: array, items: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, targetPortal: {type: string}}}, name: {type: string}, nfs: {type: object, required: [path, server], properties: {path: {type: string}, readOnly: {type: boolean}, server: {type: string}}}, persistentVolumeClaim: {type: object, required: [claimName], properties: {claimName: {type: string}, readOnly: {type: boolean}}}, photonPersistentDisk: {type: object, required: [pdID], properties: {fsType: {type: string}, pdID: {type: string}}}, portworxVolume: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, volumeID: {type: string}}}, projected: {type: object, properties: {defaultMode: {type: integer}, sources: {type: array, items: {type: object, properties: {clusterTrustBundle: {type: object, required: [path], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, name: {type: string}, optional: {type: boolean}, path: {type: string}, signerName: {type: string}}}, configMap: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, downwardAPI: {type: object, properties: {items: *a11}}, podCertificate: {type: object, required: [keyType, signerName], properties: {certificateChainPath: {type: string}, credentialBundlePath: {type: string}, keyPath: {type: string}, keyType: {type: string}, maxExpirationSeconds: {type: integer}, signerName: {type: string}, userAnnotations: {type: object, additionalProperties: {type: string}}}}, secret: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, serviceAccountToken: {type: object, required: [path], properties: {audience: {type: string}, expirationSeconds: {type: integer}, path: {type: string}}}}}}}}, quobyte: {type: object, required: [registry, volume], properties: {group: {type: string}, readOnly: {type: boolean}, registry: {type: string}, tenant: {type: string}, user: {type: string}, volume: {type: string}}}, rbd: {type: object, required: [image, monitors], properties: {fsType: {type: string}, image: {type: string}, keyring: {type: string}, monitors: {type: array, items: {type: string}}, pool: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, scaleIO: {type: object, required: [gateway, secretRef, system], properties: {fsType: {type: string}, gateway: {type: string}, protectionDomain: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, sslEnabled: {type: boolean}, storageMode: {type: string}, storagePool: {type: string}, system: {type: string}, volumeName: {type: string}}}, secret: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, optional: {type: boolean}, secretName: {type: string}}}, storageos: {type: object, properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeName: {type: string}, volumeNamespace: {type: string}}}, vsphereVolume: {type: object, required: [volumePath], properties: {fsType: {type: string}, storagePolicyID: {type: string}, storagePolicyName: {type: string}, volumePath: {type: string}}}}}}, workloadRef: {type: object, properties: {name: {type: string}, podGroup: {type: string}, podGroupReplicaKey: {type: string}}}}}}}, rayStartParams: {description: "Flags for `ray start`, without the dashes. A shell reads the values.", type: object, additionalProperties: {type: string}}, resources: {description: "What Ray may schedule on each node, in place of the container's limits. The pod is unchanged.", type: object, additionalProperties: {type: string}}, labels: {description: Labels for both the Ray node and its pod., type: object, additionalProperties: {type: string}}, serviceType: {description: The type of the head Service. By default it is headless., type: string}, headService: {description: A Service to base the head's on. Its selector is replaced., type: object, properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, properties: {allocateLoadBalancerNodePorts: {type: boolean}, clusterIP: {type: string}, clusterIPs: {type: array, items: {type: string}}, externalIPs: {type: array, items: {type: string}}, externalName: {type: string}, externalTrafficPolicy: {type: string}, healthCheckNodePort: {type: integer}, internalTrafficPolicy: {type: string}, ipFamilies: {type: array, items: {type: string}}, ipFamilyPolicy: {type: string}, loadBalancerClass: {type: string}, loadBalancerIP: {type: string}, loadBalancerSourceRanges: {type: array, items: {type: string}}, ports: {type: array, items: {type: object, required: [port], properties: {appProtocol: {type: string}, name: {type: string}, nodePort: {type: integer}, port: {type: integer}, protocol: {type: string, default: TCP}, targetPort: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}}, publishNotReadyAddresses: {type: boolean}, selector: {type: object, additionalProperties: {type: string}}, sessionAffinity: {type: string}, sessionAffinityConfig: {type: object, properties: {clientIP: {type: object, properties: {timeoutSeconds: {type: integer}}}}}, trafficDistribution: {type: string}, type: {type: string}}}, status: {type: object, properties: {conditions: {type: array, items: {type: object, required: [lastTransitionTime, message, reason, status, type], properties: {lastTransitionTime: {type: string, format: date-time}, message: {type: string}, observedGeneration: {type: integer}, reason: {type: string}, status: {type: string}, type: {type: string}}}}, loadBalancer: {type: object, properties: {ingress: {type: array, items: {type: object, properties: {hostname: {type: string}, ip: {type: string}, ipMode: {type: string}, ports: {type: array, items: {type: object, required: [port, protocol], properties: {error: {type: string}, port: {type: integer}, protocol: {type: string}}}}}}}}}}}}}, enableIngress: {description: "Exposes the dashboard by an Ingress, or on OpenShift a Route.", type: boolean}, ingressOptions: {description: Shapes the Ingress., type: object, properties: {host: {description: The host to answer for. By default any., type: string}, path: {description: The path to answer at. Default /., type: string}, pathType: {description: How the path is matched. Default Prefix., type: string, enum: [Exact, Prefix, ImplementationSpecific]}, tls: {description: Certificates for the hosts., type: array, items: {type: object, properties: {hosts: {type: array, items: {type: string}}, secretName: {type: string}}}}}}}
                    workerGroupSpecs:
                      description: Groups of identical workers.
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [groupName]
                      items: {type: object, required: [groupName, template], properties: {groupName: {type: string, description: Unique within the cluster.}, replicas: {default: 0, description: "How many replicas to run, held between minReplicas and maxReplicas.", type: integer, format: int32}, minReplicas: {default: 0, description: The fewest replicas., type: integer, format: int32}, maxReplicas: {default: 2147483647, description: The most replicas., type: integer, format: int32}, numOfHosts: {default: 1, description: "Pods in each replica, which are made and replaced together.", type: integer, format: int32}, scaleStrategy: {description: Which workers go when the group shrinks. Ray's autoscaler writes it., type: object, properties: {workersToDelete: {description: Names of worker pods to delete., type: array, items: {type: string}}, scaleGate: {description: Tells Ray's autoscaler that the group cannot grow for now., type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items: {type: object, required: [type], properties: {type: {type: string, description: "Names the gate, and the controller that set it."}}}}}}, suspend: {description: Deletes the group's pods until it is unset., type: boolean}, idleTimeoutSeconds: {description: "This group's own idle timeout, for autoscaler v2.", type: integer, format: int32}, priority: {default: 0, description: "Among groups that fit equally, autoscaler v2 grows the highest.", type: integer, format: int32}, labelRefs: {description: Labels of each pod's Node to put on its Ray node., type: array, items: {type: object, required: [valueFrom], properties: {name: {description: The label's key in Ray. By default the Node's., type: string}, valueFrom: {type: object, required: [nodeRef], description: Where the label's value comes from., properties: {nodeRef: {type: object, required: [fieldPath], description: A field of the pod's Node., properties: {fieldPath: {type: string, description: "Of the form metadata.labels['<key>']."}}}}}}}}, template: *a12, rayStartParams: {description: "Flags for `ray start`, without the dashes. A shell reads the values.", type: object, additionalProperties: {type: string}}, resources: {description: "What Ray may schedule on each node, in place of the container's limits. The pod is unchanged.", type: object, additionalProperties: {type: string}}, labels: {description: Labels for both the Ray node and its pod., type: object, additionalProperties: {type: string}}}}
                    rayVersion:
                      description: The version of Ray in the images, which decides the probes and the features allowed.
                      type: string
                    suspend:
                      description: Deletes every pod until it is unset. Services stay.
                      type: boolean
                    idleSuspend:
                      description: As suspend, but set when the cluster has been idle. Unset it to resume.
                      type: boolean
                    idleTerminationOptions:
                      description: Suspends or deletes the cluster once it has been idle for a while.
                      type: object
                      required: [timeoutSeconds]
                      properties: {timeoutSeconds: {type: integer, format: int32, description: "How long the cluster may have no driver, job or Serve application."}, policy: {default: Suspend, description: Suspend sets idleSuspend; Delete deletes the RayCluster., type: string, enum: [Suspend, Delete]}}
                    managedBy: &a23
                      description: "Who acts on this resource: ray.io/kuberay-operator, the default, means Muster; kueue.x-k8s.io/multikueue leaves it to Kueue."
                      type: string
                      x-kubernetes-validations: [{rule: self == oldSelf, message: managedBy is immutable}, {rule: "self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']", message: managedBy must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue}]
                    upgradeStrategy:
                      description: What an edit of the spec does to running pods.
                      type: object
                      properties: {type: {description: "Recreate replaces all pods at once; None, the default, leaves running pods alone.", type: string, enum: [Recreate, None]}}
                    enableInTreeAutoscaling:
                      description: Runs Ray's autoscaler beside the head.
                      type: boolean
                    autoscalerOptions:
                      description: Tunes the autoscaler and its sidecar.
                      type: object
                      properties: {version: {description: "Which autoscaler runs. Unset, Ray chooses: v2 from 2.47.", type: string, enum: [v1, v2]}, idleTimeoutSeconds: {description: How long a worker may idle before it is removed. Default 60., type: integer, format: int32}, upscalingMode: {description: Conservative limits pending workers to the size of the cluster; the others set no limit., type: string, enum: [Default, Aggressive, Conservative]}, image: {description: The sidecar's image. By default the head's., type: string}, imagePullPolicy: {description: The sidecar's pull policy. Default IfNotPresent., type: string}, resources: {description: The sidecar's resources. By default 500m of CPU and 512Mi of memory., type: object, properties: *a13}, securityContext: {description: The sidecar's security context., type: object, properties: *a14}, command: {description: Replaces the sidecar's command., type: array, items: {type: string}}, args: {description: Replaces the sidecar's arguments. The usual line is in $KUBERAY_GEN_AUTOSCALER_START_CMD., type: array, items: {type: string}}, env: {description: Added to the sidecar's environment., type: array, items: *a15}, envFrom: {description: Sources of the sidecar's environment., type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, volumeMounts: {description: Volumes of the head's template to mount in the sidecar., type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}}
                    headServiceAnnotations:
                      description: Annotations for the head Service.
                      type: object
                      additionalProperties: {type: string}
                    gcsFaultToleranceOptions:
                      description: Keeps the cluster's state in Redis or on a volume, so that it survives the loss of the head.
                      type: object
                      properties: {backend: {description: "Where the state is kept. Default redis; rocksdb is a volume on the head, from Ray 2.57.", type: string, enum: [redis, rocksdb], x-kubernetes-validations: [{rule: self == oldSelf, message: backend is immutable}]}, redisAddress: {description: "host:port, or a redis:// or rediss:// URL.", type: string}, redisUsername: {description: The Redis user., type: object, properties: &a17 {value: {description: The value itself., type: string}, valueFrom: {description: Where the value is kept., type: object, properties: *a16}}}, redisPassword: {description: The Redis user's password., type: object, properties: *a17}, externalStorageNamespace: {description: Separates this cluster's keys from others'. By default the cluster's UID., type: string}, storage: {description: The volume for rocksdb., type: object, properties: {claimName: {description: An existing PersistentVolumeClaim., type: string}, size: {description: The size of a generated claim., anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, storageClassName: {description: The class of a generated claim., type: string}, accessModes: {description: The access modes of a generated claim., type: array, items: {type: string}}, subPath: {description: A folder within the volume., type: string}, deletionPolicy: {description: Whether a generated claim outlives the cluster., type: string, enum: [DeleteWithCluster, Retain]}}}, activePassiveHeadOptions: {description: "Has no effect: a cluster has one head.", type: object, properties: {enabled: {description: Asks for a standby head., type: boolean}, leaseDurationSeconds: {default: 15, description: How long a standby waits to take over., type: integer, minimum: 1, format: int32}, renewDeadlineSeconds: {default: 10, description: How long the leader tries to renew., type: integer, minimum: 1, format: int32}, retryPeriodSeconds: {default: 2, description: The time between two tries., type: integer, minimum: 1, format: int32}}}}
                    authOptions:
                      description: Makes Ray demand a token of its clients.
                      type: object
                      properties: {mode: {description: Whether Ray demands a token. Unset means token., type: string, enum: [disabled, token]}, secretName: {description: A Secret with the token under auth_token. By default one is generated., type: string}, enableK8sTokenAuth: {description: Has Ray check Kubernetes ServiceAccount tokens instead of a shared one., type: boolean}}
                    tlsOptions:
                      description: Mutual TLS between Ray nodes, with certificates from cert-manager.
                      type: object
                      properties: {enabled: {description: Whether Ray nodes demand certificates of each other., type: boolean}}
                    networkPolicy:
                      description: Isolates the cluster's pods with NetworkPolicies.
                      type: object
                      properties: {mode: {default: DenyAll, description: Which directions are closed., type: string, enum: [DenyAll, DenyAllIngress, DenyAllEgress]}, head: {description: Exceptions for the head., type: object, properties: &a19 {ingressRules: &a20 {description: Incoming traffic to allow., type: array, items: {type: object, properties: {from: &a18 {type: array, items: {type: object, properties: {ipBlock: {type: object, required: [cidr], properties: {cidr: {type: string}, except: {type: array, items: {type: string}}}}, namespaceSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, podSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}}}}, ports: {type: array, items: {type: object, properties: {endPort: {type: integer}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, protocol: {type: string}}}}}}}, egressRules: &a21 {description: Outgoing traffic to allow., type: array, items: {type: object, properties: {ports: {type: array, items: {type: object, properties: {endPort: {type: integer}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, protocol: {type: string}}}}, to: *a18}}}}}, worker: {description: Exceptions for workers., type: object, properties: *a19}, workerGroups: {description: "Exceptions for single groups, in place of those for all workers.", type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [groupName], items: {type: object, required: [groupName], properties: {groupName: {type: string, description: The worker group.}, ingressRules: *a20, egressRules: *a21}}}}
                    historyServerOptions:
                      description: Collects data for a history server.
                      type: object
                      properties: {collectorOptions: {description: A sidecar that ships each node's logs and events., type: object, properties: {image: {description: The collector's image., type: string}, imagePullPolicy: {description: The collector's pull policy., type: string}, resources: {description: The collector's resources., type: object, properties: *a13}, env: {description: The collector's environment., type: array, items: *a15}}}}
                clusterSelector:
                  description: Key ray.io/cluster names an existing cluster to run on, which is never changed or deleted.
                  type: object
                  additionalProperties:
                    type: string
                submissionMode:
                  default: K8sJobMode
                  description: "Who submits the job: a Kubernetes Job (K8sJobMode), the operator (HTTPMode), you (InteractiveMode), or a container in the head pod (SidecarMode)."
                  type: string
                submitterPodTemplate:
                  description: Replaces the whole default submitter pod in K8sJobMode.
                  type: object
                  properties: *a22
                submitterConfig:
                  description: Settings of the submitter's Job in K8sJobMode.
                  type: object
                  properties:
                    backoffLimit:
                      description: Retries of the submitter pod; 2 if unset.
                      type: integer
                      format: int32
                backoffLimit:
                  default: 0
                  description: Further attempts after a failure, each on a new cluster.
                  type: integer
                  format: int32
                activeDeadlineSeconds:
                  description: Fails the job for good once an attempt has lasted this long, its cluster's start included.
                  type: integer
                  format: int32
                preRunningDeadlineSeconds:
                  description: Fails an attempt that has not reached Running in this time.
                  type: integer
                  minimum: 1
                  format: int32
                suspend:
                  description: Deletes the cluster and the submitter. Clearing it starts a new attempt.
                  type: boolean
                shutdownAfterJobFinishes:
                  description: Deletes the cluster once the job has ended.
                  type: boolean
                ttlSecondsAfterFinished:
                  default: 0
                  description: Seconds between the end of the job and that deletion.
                  type: integer
                  format: int32
                deletionStrategy:
                  description: What to delete after the job, by its outcome.
                  type: object
                  x-kubernetes-validations:
                    - rule: "has(self.deletionRules) ? !has(self.onSuccess) && !has(self.onFailure) : has(self.onSuccess) && has(self.onFailure)"
                      message: set either deletionRules, or both onSuccess and onFailure
                  properties:
                    deletionRules:
                      description: Staged clean-up. Of the rules that match and are due, the most destructive runs.
                      minItems: 1
                      type: array
                      items: {type: object, required: [policy, condition], properties: {policy: {type: string, enum: [DeleteNone, DeleteWorkers, DeleteCluster, DeleteSelf], description: "What to delete: nothing, the cluster's workers, the cluster, or the RayJob with all it owns."}, condition: {type: object, x-kubernetes-validations: [{rule: has(self.jobStatus) != has(self.jobDeploymentStatus), message: set exactly one of jobStatus and jobDeploymentStatus}], description: When the rule applies., properties: {jobStatus: {description: Matches Ray's verdict on the job., type: string, enum: [SUCCEEDED, FAILED]}, jobDeploymentStatus: {description: "Matches any failure, including a deadline or a failed submission.", type: string, enum: [Failed]}, ttlSeconds: {default: 0, description: Seconds to wait after status.endTime., type: integer, minimum: 0, format: int32}}}}}
                    onSuccess:
                      description: "Older form: runs ttlSecondsAfterFinished after Ray reports SUCCEEDED."
                      type: object
                      properties: {policy: {type: string, enum: [DeleteNone, DeleteWorkers, DeleteCluster, DeleteSelf], description: "What to delete: nothing, the cluster's workers, the cluster, or the RayJob with all it owns."}}
                    onFailure:
                      description: "Older form: runs ttlSecondsAfterFinished after Ray reports FAILED."
                      type: object
                      properties: {policy: {type: string, enum: [DeleteNone, DeleteWorkers, DeleteCluster, DeleteSelf], description: "What to delete: nothing, the cluster's workers, the cluster, or the RayJob with all it owns."}}
                managedBy: *a23
            status:
              type: object
              properties:
                jobDeploymentStatus:
                  description: "The phase: Initializing, Waiting, Running, Suspending, Suspended, Retrying, Complete, Failed or ValidationFailed."
                  type: string
                jobStatus:
                  description: The job's state in Ray, such as RUNNING or SUCCEEDED.
                  type: string
                reason:
                  description: Why the attempt failed, in one word.
                  type: string
                message:
                  description: Ray's message, why the attempt failed, or what the job waits for.
                  type: string
                conditions:
                  description: Holds Stalled while the job is stuck.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items: &a24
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
                jobId:
                  description: Ray's submission ID for this attempt.
                  type: string
                rayClusterName:
                  description: This attempt's RayCluster.
                  type: string
                rayClusterStatus:
                  description: A copy of that cluster's status.
                  type: object
                  properties:
                    state:
                      description: The last of ready and suspended that was reached. Conditions tell the present health.
                      type: string
                    reason:
                      description: Why the cluster is stuck, while it is.
                      type: string
                    stateTransitionTimes:
                      description: When each state was last entered.
                      type: object
                      additionalProperties: {type: string, format: date-time}
                    conditions:
                      description: The present state of the cluster.
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items: *a24
                    desiredWorkerReplicas:
                      description: Worker pods wanted.
                      type: integer
                      format: int32
                    minWorkerReplicas:
                      description: The fewest worker pods that the groups allow.
                      type: integer
                      format: int32
                    maxWorkerReplicas:
                      description: The most worker pods that the groups allow.
                      type: integer
                      format: int32
                    availableWorkerReplicas:
                      description: Worker pods that are running.
                      type: integer
                      format: int32
                    readyWorkerReplicas:
                      description: Worker pods that are ready.
                      type: integer
                      format: int32
                    desiredCPU:
                      description: CPUs that the head and the wanted workers ask for.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    desiredMemory:
                      description: Memory that the head and the wanted workers ask for.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    desiredGPU:
                      description: GPUs that the head and the wanted workers ask for.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    desiredTPU:
                      description: TPUs that the head and the wanted workers ask for.
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    endpoints:
                      description: The head Service's node ports, or else target ports, by name.
                      type: object
                      additionalProperties: {type: string}
                    head:
                      description: Where the head is.
                      type: object
                      properties: {podName: {description: The head pod's name., type: string}, podIP: {description: The head pod's address., type: string}, serviceName: {description: The head Service's name., type: string}, serviceIP: {description: "The head Service's address, or the pod's if it is headless.", type: string}}
                    observedGeneration:
                      description: The generation of the spec that this status describes.
                      type: integer
                      format: int64
                    lastUpdateTime:
                      description: When this status last changed.
                      type: string
                      format: date-time
                      nullable: true
                dashboardURL:
                  description: Host and port of the cluster's dashboard.
                  type: string
                startTime:
                  description: When this attempt began.
                  type: string
                  format: date-time
                endTime:
                  description: When the job became Complete or Failed.
                  type: string
                  format: date-time
                rayJobInfo:
                  description: Ray's own times.
                  type: object
                  properties:
                    startTime:
                      description: When Ray received the job.
                      type: string
                      format: date-time
                    endTime:
                      description: When it ended in Ray.
                      type: string
                      format: date-time
                succeeded:
                  description: Attempts that succeeded.
                  default: 0
                  type: integer
                  format: int32
                failed:
                  description: Attempts that failed.
                  default: 0
                  type: integer
                  format: int32
                jobStatusCheckFailureStartTime:
                  description: Since when Ray has not answered.
                  type: string
                  format: date-time
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                  format: int64
    - name: v1alpha1
      served: true
      storage: false
      deprecated: true
      deprecationWarning: ray.io/v1alpha1 RayJob is deprecated; use ray.io/v1
      subresources:
        status: {}
      schema: *a25
