# Written by `npm run chart`. Do not edit.

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modelservings.workload.serving.volcano.sh
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: workload.serving.volcano.sh
  scope: Namespaced
  names:
    kind: ModelServing
    listKind: ModelServingList
    plural: modelservings
    singular: modelserving
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Desired
          type: integer
          jsonPath: .spec.replicas
        - name: Available
          type: integer
          jsonPath: .status.availableReplicas
        - name: Updated
          type: integer
          jsonPath: .status.updatedReplicas
        - name: Stalled
          type: string
          jsonPath: .status.conditions[?(@.type=="Stalled")].reason
        - name: Revision
          type: string
          jsonPath: .status.updateRevision
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.labelSelector
      schema:
        openAPIV3Schema:
          type: object
          description: Identical groups of pods that each serve a model, split into roles such as prefill and decode.
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
              message: metadata.name must start with a letter and have no dots, since Services are named after it
            - rule: "!has(self.spec) || self.spec.template.roles.all(r, size(self.metadata.name) + size(string(self.spec.replicas)) + size(r.name) + size(string(r.replicas)) + size(string(r.workerReplicas)) + 4 <= 63)"
              message: <name>-<replicas>-<role>-<role replicas>-<workerReplicas> must be at most 63 characters; choose a shorter name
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
                - template
              x-kubernetes-validations:
                - rule: "!has(self.rolloutStrategy) || self.rolloutStrategy.type != 'RoleRollingUpdate' || self.template.roles.all(r, !has(r.maxUnavailable) || type(r.maxUnavailable) != int || r.replicas == 0 || r.maxUnavailable <= r.replicas)"
                  message: a role's maxUnavailable must not exceed its replicas
                - rule: self.recoveryPolicy != 'ServingGroupRecreate' || !has(self.rolloutStrategy) || self.rolloutStrategy.type != 'RoleRollingUpdate'
                  message: recoveryPolicy ServingGroupRecreate cannot be used with RoleRollingUpdate
              properties:
                replicas:
                  default: 1
                  description: How many serving groups to run.
                  type: integer
                  minimum: 0
                  format: int32
                schedulerName:
                  default: volcano
                  description: The scheduler of every pod. Under a gang scheduler, each group is one gang.
                  type: string
                recoveryPolicy:
                  default: RoleRecreate
                  description: "What is rebuilt when a pod is lost: its instance, its group, or that pod alone."
                  type: string
                  enum:
                    - RoleRecreate
                    - ServingGroupRecreate
                    - None
                rolloutStrategy:
                  description: How a change of the roles reaches running groups.
                  type: object
                  x-kubernetes-validations:
                    - rule: self.type != 'RoleRollingUpdate' || !has(self.rollingUpdateConfiguration)
                      message: rollingUpdateConfiguration is for ServingGroupRollingUpdate; set maxUnavailable on the roles
                  properties:
                    type:
                      default: ServingGroupRollingUpdate
                      description: Replace whole groups a few at a time, or only the changed roles in all groups at once.
                      type: string
                      enum: [ServingGroupRollingUpdate, RoleRollingUpdate]
                    rollingUpdateConfiguration:
                      description: The pace of a rollout by group.
                      type: object
                      properties: {maxUnavailable: {default: 1, description: "How many groups may be down at once. A percentage is rounded down, to at least 1.", anyOf: [{type: integer}, {type: string}], minimum: 1, pattern: "^(100|[1-9][0-9]|[1-9])%$", x-kubernetes-int-or-string: true}, partition: {description: "How many groups, lowest first, keep their revision. A percentage is rounded up.", anyOf: [{type: integer}, {type: string}], minimum: 0, pattern: "^(100|[1-9][0-9]|[0-9])%$", x-kubernetes-int-or-string: true}}
                plugins:
                  description: Changes made to each pod, in order, before it is created.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name: {type: string, enum: [demo-pod-tweaks, lws-standard-labels], description: Which built-in plugin to run.}
                      type: {default: BuiltIn, description: Where the plugin comes from., type: string, enum: [BuiltIn]}
                      config: {description: The plugin's own settings., x-kubernetes-preserve-unknown-fields: true}
                      scope: {description: Which pods it changes., type: object, properties: {roles: {description: The roles whose pods it changes. By default all., type: array, items: {type: string}}, target: {description: Which pods of an instance it changes. By default all., type: string, enum: [All, Entry, Worker, ""]}}}
                template:
                  type: object
                  required:
                    - roles
                  x-kubernetes-validations:
                    - rule: "!has(oldSelf.gangPolicy) || has(self.gangPolicy)"
                      message: gangPolicy cannot be removed once it is set
                    - rule: "!has(self.gangPolicy) || !has(self.gangPolicy.minRoleReplicas) || size(self.gangPolicy.minRoleReplicas) == size(self.roles.filter(r, r.name in self.gangPolicy.minRoleReplicas && self.gangPolicy.minRoleReplicas[r.name] <= r.replicas))"
                      message: each key of gangPolicy.minRoleReplicas must name a role, and not exceed that role's replicas
                  description: One serving group.
                  properties:
                    restartGracePeriodSeconds:
                      default: 0
                      description: How long a failed pod has to turn ready again before it is deleted.
                      type: integer
                      format: int64
                    gangPolicy:
                      description: How much of a group must be placed at once.
                      type: object
                      x-kubernetes-validations: [{rule: "!has(oldSelf.minRoleReplicas) || has(self.minRoleReplicas)", message: minRoleReplicas is immutable}]
                      properties: {minRoleReplicas: {description: "By role, how many instances must fit for a group to start. By default all. Immutable.", type: object, x-kubernetes-validations: [{rule: self == oldSelf, message: minRoleReplicas is immutable}], additionalProperties: {type: integer, minimum: 0, format: int32}}}
                    networkTopology:
                      description: How close together Volcano must place the pods.
                      type: object
                      properties: {groupPolicy: {description: For all pods of a group., type: object, properties: {mode: {default: hard, description: Whether the limit is a requirement or a wish., type: string, enum: [hard, soft]}, highestTierAllowed: {description: The highest network tier that the pods may span., type: integer, minimum: 0, format: int32}, highestTierName: {description: "The same, by the name of the tier.", type: string, maxLength: 253}}}, rolePolicy: {description: For the pods of each instance., type: object, properties: {mode: {default: hard, description: Whether the limit is a requirement or a wish., type: string, enum: [hard, soft]}, highestTierAllowed: {description: The highest network tier that the pods may span., type: integer, minimum: 0, format: int32}, highestTierName: {description: "The same, by the name of the tier.", type: string, maxLength: 253}}}}
                    roles:
                      minItems: 1
                      maxItems: 4
                      type: array
                      x-kubernetes-validations: [{rule: "self.all(a, self.exists_one(b, b.name == a.name))", message: each role must have a name of its own}]
                      description: The parts of a group.
                      items: {type: object, required: [name, entryTemplate, workerReplicas], x-kubernetes-validations: [{rule: self.workerReplicas == 0 || (has(self.workerTemplate) && has(self.workerTemplate.spec)), message: workerTemplate.spec is required when workerReplicas is above 0}, {rule: has(self.entryTemplate.spec), message: entryTemplate.spec is required}], properties: {name: {type: string, maxLength: 12, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", description: "Part of each pod's name, such as prefill or decode."}, replicas: {default: 1, description: Instances of this role in each group., type: integer, minimum: 0, format: int32}, entryTemplate: {type: object, description: "An instance's one entry pod, which receives its requests.", properties: &a12 {metadata: {description: Labels and annotations for the pods., type: object, properties: {labels: {description: Copied to each pod. Muster's own labels win over these., type: object, additionalProperties: {type: string}}, annotations: {description: Copied to each pod., type: object, additionalProperties: {type: string}}}}, spec: {description: What each pod runs., type: object, required: [containers], properties: {activeDeadlineSeconds: {type: integer}, affinity: {type: object, properties: {nodeAffinity: {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [preference, weight], properties: {preference: &a1 {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchFields: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: object, required: [nodeSelectorTerms], properties: {nodeSelectorTerms: {type: array, items: *a1}}}}}, podAffinity: &a3 {type: object, properties: {preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [podAffinityTerm, weight], properties: {podAffinityTerm: &a2 {type: object, required: [topologyKey], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, mismatchLabelKeys: {type: array, items: {type: string}}, namespaceSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, namespaces: {type: array, items: {type: string}}, topologyKey: {type: string}}}, weight: {type: integer}}}}, requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: *a2}}}, podAntiAffinity: *a3}}, automountServiceAccountToken: {type: boolean}, containers: &a10 {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: &a6 {type: array, items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}, valueFrom: {type: object, properties: {configMapKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}, fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, fileKeyRef: {type: object, required: [key, path, volumeName], properties: {key: {type: string}, optional: {type: boolean}, path: {type: string}, volumeName: {type: string}}}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}, secretKeyRef: {type: object, required: [key], properties: {key: {type: string}, name: {type: string}, optional: {type: boolean}}}}}}}}, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: &a7 {type: object, properties: {postStart: &a4 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, sleep: {type: object, required: [seconds], properties: {seconds: {type: integer}}}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}}}, preStop: *a4, stopSignal: {type: string}}}, livenessProbe: &a5 {type: object, properties: {exec: {type: object, properties: {command: {type: array, items: {type: string}}}}, failureThreshold: {type: integer}, grpc: {type: object, required: [port], properties: {port: {type: integer}, service: {type: string}}}, httpGet: {type: object, required: [port], properties: {host: {type: string}, httpHeaders: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, path: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}, scheme: {type: string}}}, initialDelaySeconds: {type: integer}, periodSeconds: {type: integer}, successThreshold: {type: integer}, tcpSocket: {type: object, required: [port], properties: {host: {type: string}, port: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}}}, terminationGracePeriodSeconds: {type: integer}, timeoutSeconds: {type: integer}}}, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: &a8 {type: object, properties: {claims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, request: {type: string}}}}, limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: &a9 {type: object, properties: {allowPrivilegeEscalation: {type: boolean}, appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, capabilities: {type: object, properties: {add: {type: array, items: {type: string}}, drop: {type: array, items: {type: string}}}}, privileged: {type: boolean}, procMount: {type: string}, readOnlyRootFilesystem: {type: boolean}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, dnsConfig: {type: object, properties: {nameservers: {type: array, items: {type: string}}, options: {type: array, items: {type: object, properties: {name: {type: string}, value: {type: string}}}}, searches: {type: array, items: {type: string}}}}, dnsPolicy: {type: string}, enableServiceLinks: {type: boolean}, ephemeralContainers: {type: array, items: {type: object, required: [name], properties: {args: {type: array, items: {type: string}}, command: {type: array, items: {type: string}}, env: *a6, envFrom: {type: array, items: {type: object, properties: {configMapRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}, prefix: {type: string}, secretRef: {type: object, properties: {name: {type: string}, optional: {type: boolean}}}}}}, image: {type: string}, imagePullPolicy: {type: string}, lifecycle: *a7, livenessProbe: *a5, name: {type: string}, ports: {type: array, items: {type: object, required: [containerPort], properties: {containerPort: {type: integer}, hostIP: {type: string}, hostPort: {type: integer}, name: {type: string}, protocol: {type: string, default: TCP}}}}, readinessProbe: *a5, resizePolicy: {type: array, items: {type: object, required: [resourceName, restartPolicy], properties: {resourceName: {type: string}, restartPolicy: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, restartPolicyRules: {type: array, items: {type: object, required: [action], properties: {action: {type: string}, exitCodes: {type: object, required: [operator], properties: {operator: {type: string}, values: {type: array, items: {type: integer}}}}}}}, securityContext: *a9, startupProbe: *a5, stdin: {type: boolean}, stdinOnce: {type: boolean}, targetContainerName: {type: string}, terminationMessagePath: {type: string}, terminationMessagePolicy: {type: string}, tty: {type: boolean}, volumeDevices: {type: array, items: {type: object, required: [devicePath, name], properties: {devicePath: {type: string}, name: {type: string}}}}, volumeMounts: {type: array, items: {type: object, required: [mountPath, name], properties: {mountPath: {type: string}, mountPropagation: {type: string}, name: {type: string}, readOnly: {type: boolean}, recursiveReadOnly: {type: string}, subPath: {type: string}, subPathExpr: {type: string}}}}, workingDir: {type: string}}}}, hostAliases: {type: array, items: {type: object, required: [ip], properties: {hostnames: {type: array, items: {type: string}}, ip: {type: string}}}}, hostIPC: {type: boolean}, hostNetwork: {type: boolean}, hostPID: {type: boolean}, hostUsers: {type: boolean}, hostname: {type: string}, hostnameOverride: {type: string}, imagePullSecrets: {type: array, items: {type: object, properties: {name: {type: string}}}}, initContainers: *a10, nodeName: {type: string}, nodeSelector: {type: object, additionalProperties: {type: string}}, os: {type: object, required: [name], properties: {name: {type: string}}}, overhead: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, preemptionPolicy: {type: string}, priority: {type: integer}, priorityClassName: {type: string}, readinessGates: {type: array, items: {type: object, required: [conditionType], properties: {conditionType: {type: string}}}}, resourceClaims: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, resourceClaimName: {type: string}, resourceClaimTemplateName: {type: string}}}}, resources: *a8, restartPolicy: {type: string}, runtimeClassName: {type: string}, schedulerName: {type: string}, schedulingGates: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}, schedulingGroup: {type: object, properties: {podGroupName: {type: string}}}, securityContext: {type: object, properties: {appArmorProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, fsGroup: {type: integer}, fsGroupChangePolicy: {type: string}, runAsGroup: {type: integer}, runAsNonRoot: {type: boolean}, runAsUser: {type: integer}, seLinuxChangePolicy: {type: string}, seLinuxOptions: {type: object, properties: {level: {type: string}, role: {type: string}, type: {type: string}, user: {type: string}}}, seccompProfile: {type: object, required: [type], properties: {localhostProfile: {type: string}, type: {type: string}}}, supplementalGroups: {type: array, items: {type: integer}}, supplementalGroupsPolicy: {type: string}, sysctls: {type: array, items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}}, windowsOptions: {type: object, properties: {gmsaCredentialSpec: {type: string}, gmsaCredentialSpecName: {type: string}, hostProcess: {type: boolean}, runAsUserName: {type: string}}}}}, serviceAccount: {type: string}, serviceAccountName: {type: string}, setHostnameAsFQDN: {type: boolean}, shareProcessNamespace: {type: boolean}, subdomain: {type: string}, terminationGracePeriodSeconds: {type: integer}, tolerations: {type: array, items: {type: object, properties: {effect: {type: string}, key: {type: string}, operator: {type: string}, tolerationSeconds: {type: integer}, value: {type: string}}}}, topologySpreadConstraints: {type: array, items: {type: object, required: [maxSkew, topologyKey, whenUnsatisfiable], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, matchLabelKeys: {type: array, items: {type: string}}, maxSkew: {type: integer}, minDomains: {type: integer}, nodeAffinityPolicy: {type: string}, nodeTaintsPolicy: {type: string}, topologyKey: {type: string}, whenUnsatisfiable: {type: string}}}}, volumes: {type: array, items: {type: object, required: [name], properties: {awsElasticBlockStore: {type: object, required: [volumeID], properties: {fsType: {type: string}, partition: {type: integer}, readOnly: {type: boolean}, volumeID: {type: string}}}, azureDisk: {type: object, required: [diskName, diskURI], properties: {cachingMode: {type: string}, diskName: {type: string}, diskURI: {type: string}, fsType: {type: string}, kind: {type: string}, readOnly: {type: boolean}}}, azureFile: {type: object, required: [secretName, shareName], properties: {readOnly: {type: boolean}, secretName: {type: string}, shareName: {type: string}}}, cephfs: {type: object, required: [monitors], properties: {monitors: {type: array, items: {type: string}}, path: {type: string}, readOnly: {type: boolean}, secretFile: {type: string}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, cinder: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeID: {type: string}}}, configMap: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, csi: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, nodePublishSecretRef: {type: object, properties: {name: {type: string}}}, readOnly: {type: boolean}, volumeAttributes: {type: object, additionalProperties: {type: string}}}}, downwardAPI: {type: object, properties: {defaultMode: {type: integer}, items: &a11 {type: array, items: {type: object, required: [path], properties: {fieldRef: {type: object, required: [fieldPath], properties: {apiVersion: {type: string}, fieldPath: {type: string}}}, mode: {type: integer}, path: {type: string}, resourceFieldRef: {type: object, required: [resource], properties: {containerName: {type: string}, divisor: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}, resource: {type: string}}}}}}}}, emptyDir: {type: object, properties: {medium: {type: string}, sizeLimit: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}, ephemeral: {type: object, properties: {volumeClaimTemplate: {type: object, required: [spec], properties: {metadata: {type: object, properties: {name: {type: string}, namespace: {type: string}, labels: {type: object, additionalProperties: {type: string}}, annotations: {type: object, additionalProperties: {type: string}}, finalizers: {type: array, items: {type: string}}}}, spec: {type: object, properties: {accessModes: {type: array, items: {type: string}}, dataSource: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}}}, dataSourceRef: {type: object, required: [kind, name], properties: {apiGroup: {type: string}, kind: {type: string}, name: {type: string}, namespace: {type: string}}}, resources: {type: object, properties: {limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}, requests: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"}}}}, selector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, storageClassName: {type: string}, volumeAttributesClassName: {type: string}, volumeMode: {type: string}, volumeName: {type: string}}}}}}}, fc: {type: object, properties: {fsType: {type: string}, lun: {type: integer}, readOnly: {type: boolean}, targetWWNs: {type: array, items: {type: string}}, wwids: {type: array, items: {type: string}}}}, flexVolume: {type: object, required: [driver], properties: {driver: {type: string}, fsType: {type: string}, options: {type: object, additionalProperties: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}}}, flocker: {type: object, properties: {datasetName: {type: string}, datasetUUID: {type: string}}}, gcePersistentDisk: {type: object, required: [pdName], properties: {fsType: {type: string}, partition: {type: integer}, pdName: {type: string}, readOnly: {type: boolean}}}, gitRepo: {type: object, required: [repository], properties: {directory: {type: string}, repository: {type: string}, revision: {type: string}}}, glusterfs: {type: object, required: [endpoints, path], properties: {endpoints: {type: string}, path: {type: string}, readOnly: {type: boolean}}}, hostPath: {type: object, required: [path], properties: {path: {type: string}, type: {type: string}}}, image: {type: object, properties: {pullPolicy: {type: string}, reference: {type: string}}}, iscsi: {type: object, required: [iqn, lun, targetPortal], properties: {chapAuthDiscovery: {type: boolean}, chapAuthSession: {type: boolean}, fsType: {type: string}, initiatorName: {type: string}, iqn: {type: string}, iscsiInterface: {type: string}, lun: {type: integer}, portals: {type: array, items: {type: string}}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, targetPortal: {type: string}}}, name: {type: string}, nfs: {type: object, required: [path, server], properties: {path: {type: string}, readOnly: {type: boolean}, server: {type: string}}}, persistentVolumeClaim: {type: object, required: [claimName], properties: {claimName: {type: string}, readOnly: {type: boolean}}}, photonPersistentDisk: {type: object, required: [pdID], properties: {fsType: {type: string}, pdID: {type: string}}}, portworxVolume: {type: object, required: [volumeID], properties: {fsType: {type: string}, readOnly: {type: boolean}, volumeID: {type: string}}}, projected: {type: object, properties: {defaultMode: {type: integer}, sources: {type: array, items: {type: object, properties: {clusterTrustBundle: {type: object, required: [path], properties: {labelSelector: {type: object, properties: {matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}, matchLabels: {type: object, additionalProperties: {type: string}}}}, name: {type: string}, optional: {type: boolean}, path: {type: string}, signerName: {type: string}}}, configMap: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, downwardAPI: {type: object, properties: {items: *a11}}, podCertificate: {type: object, required: [keyType, signerName], properties: {certificateChainPath: {type: string}, credentialBundlePath: {type: string}, keyPath: {type: string}, keyType: {type: string}, maxExpirationSeconds: {type: integer}, signerName: {type: string}, userAnnotations: {type: object, additionalProperties: {type: string}}}}, secret: {type: object, properties: {items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, name: {type: string}, optional: {type: boolean}}}, serviceAccountToken: {type: object, required: [path], properties: {audience: {type: string}, expirationSeconds: {type: integer}, path: {type: string}}}}}}}}, quobyte: {type: object, required: [registry, volume], properties: {group: {type: string}, readOnly: {type: boolean}, registry: {type: string}, tenant: {type: string}, user: {type: string}, volume: {type: string}}}, rbd: {type: object, required: [image, monitors], properties: {fsType: {type: string}, image: {type: string}, keyring: {type: string}, monitors: {type: array, items: {type: string}}, pool: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, user: {type: string}}}, scaleIO: {type: object, required: [gateway, secretRef, system], properties: {fsType: {type: string}, gateway: {type: string}, protectionDomain: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, sslEnabled: {type: boolean}, storageMode: {type: string}, storagePool: {type: string}, system: {type: string}, volumeName: {type: string}}}, secret: {type: object, properties: {defaultMode: {type: integer}, items: {type: array, items: {type: object, required: [key, path], properties: {key: {type: string}, mode: {type: integer}, path: {type: string}}}}, optional: {type: boolean}, secretName: {type: string}}}, storageos: {type: object, properties: {fsType: {type: string}, readOnly: {type: boolean}, secretRef: {type: object, properties: {name: {type: string}}}, volumeName: {type: string}, volumeNamespace: {type: string}}}, vsphereVolume: {type: object, required: [volumePath], properties: {fsType: {type: string}, storagePolicyID: {type: string}, storagePolicyName: {type: string}, volumePath: {type: string}}}}}}, workloadRef: {type: object, properties: {name: {type: string}, podGroup: {type: string}, podGroupReplicaKey: {type: string}}}}}}}, workerReplicas: {type: integer, minimum: 0, format: int32, description: "Worker pods in each instance, beside the entry pod."}, workerTemplate: {description: "The worker pods. With it, each instance gets the Service that ENTRY_ADDRESS names.", type: object, properties: *a12}, maxUnavailable: {description: "In a rollout by role: how many instances of each group may be down at once. By default all.", anyOf: [{type: integer}, {type: string}], minimum: 1, pattern: "^(100|[1-9][0-9]|[1-9])%$", x-kubernetes-int-or-string: true}, partition: {description: "In a rollout by role: how many instances of each group, lowest first, keep their revision.", anyOf: [{type: integer}, {type: string}], minimum: 0, pattern: "^(100|[1-9][0-9]|[0-9])%$", x-kubernetes-int-or-string: true}}}
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                  format: int64
                replicas:
                  description: Groups that exist, including those being removed.
                  type: integer
                  format: int32
                availableReplicas:
                  description: Groups whose pods are all ready.
                  type: integer
                  format: int32
                updatedReplicas:
                  description: Groups at the newest revision.
                  type: integer
                  format: int32
                currentReplicas:
                  description: Groups at an older revision; once a rollout is over, all.
                  type: integer
                  format: int32
                currentRevision:
                  description: The revision that a rollout started from.
                  type: string
                updateRevision:
                  description: The revision of the spec.
                  type: string
                labelSelector:
                  description: Selects one pod of each group, for autoscalers.
                  type: string
                conditions:
                  description: Whether the groups are ready, and if not, why.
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
