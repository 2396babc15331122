# Written by `npm run chart`. Do not edit.
# It holds no CRD, so that deleting it deletes no workload. See docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: muster/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"

---
# Source: muster/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "muster-system:muster"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create","get","patch"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["resource.k8s.io"],"resources":["resourceclaims"],"verbs":["get"]}
  - {"apiGroups":["scheduling.run.ai"],"resources":["podgroups"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["scheduling.volcano.sh"],"resources":["podgroups"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["scheduling.x-k8s.io"],"resources":["podgroups"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["workload.serving.volcano.sh"],"resources":["modelservings"],"verbs":["get","list","patch","watch"]}
  - {"apiGroups":["workload.serving.volcano.sh"],"resources":["modelservings/finalizers"],"verbs":["update"]}
  - {"apiGroups":["workload.serving.volcano.sh"],"resources":["modelservings/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create","get","list","patch"]}
  - {"apiGroups":[""],"resources":["pods/exec"],"verbs":["create"]}
  - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["create","delete","get","patch"]}
  - {"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["batch"],"resources":["jobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs"],"verbs":["delete","get","list","patch","watch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/status"],"verbs":["patch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["pods/resize"],"verbs":["patch"]}
  - {"apiGroups":["cert-manager.io"],"resources":["certificates"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["cert-manager.io"],"resources":["issuers"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["httproutes"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["networkpolicies"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayclusters"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayclusters/finalizers"],"verbs":["update"]}
  - {"apiGroups":["ray.io"],"resources":["rayclusters/status"],"verbs":["patch"]}
  - {"apiGroups":["ray.io"],"resources":["raycronjobs"],"verbs":["get","list","patch","watch"]}
  - {"apiGroups":["ray.io"],"resources":["raycronjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["ray.io"],"resources":["raycronjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["ray.io"],"resources":["rayjobs"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["ray.io"],"resources":["rayjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["ray.io"],"resources":["rayservices"],"verbs":["get","list","patch","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayservices/finalizers"],"verbs":["update"]}
  - {"apiGroups":["ray.io"],"resources":["rayservices/status"],"verbs":["patch"]}
  - {"apiGroups":["route.openshift.io"],"resources":["routes"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["node.k8s.io"],"resources":["runtimeclasses"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}
---
# Source: muster/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "muster-system:muster:view"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {"apiGroups":["workload.serving.volcano.sh"],"resources":["modelservings","modelservings/status"],"verbs":["get","list","watch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs","mpijobs/status"],"verbs":["get","list","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayclusters","rayclusters/status"],"verbs":["get","list","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayjobs","rayjobs/status"],"verbs":["get","list","watch"]}
  - {"apiGroups":["ray.io"],"resources":["raycronjobs","raycronjobs/status"],"verbs":["get","list","watch"]}
  - {"apiGroups":["ray.io"],"resources":["rayservices","rayservices/status"],"verbs":["get","list","watch"]}
---
# Source: muster/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "muster-system:muster:edit"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {"apiGroups":["workload.serving.volcano.sh"],"resources":["modelservings","modelservings/scale"],"verbs":["get","create","update","patch","delete","deletecollection"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs"],"verbs":["get","create","update","patch","delete","deletecollection"]}
  - {"apiGroups":["ray.io"],"resources":["rayclusters"],"verbs":["get","create","update","patch","delete","deletecollection"]}
  - {"apiGroups":["ray.io"],"resources":["rayjobs"],"verbs":["get","create","update","patch","delete","deletecollection"]}
  - {"apiGroups":["ray.io"],"resources":["raycronjobs"],"verbs":["get","create","update","patch","delete","deletecollection"]}
  - {"apiGroups":["ray.io"],"resources":["rayservices"],"verbs":["get","create","update","patch","delete","deletecollection"]}

---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "muster-system:muster"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "muster-system:muster" }
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "muster-system:muster:leases"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["muster-leader","mpi-operator","ray-operator-leader"],"resources":["leases"],"verbs":["get","update"]}
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "muster-system:muster:leases"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "muster-system:muster:leases" }
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"

---
# Source: muster/templates/monitoring.yaml
apiVersion: v1
kind: Service
metadata:
  name: "muster-metrics"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
  ports:
    - { name: metrics, port: 8080, targetPort: metrics }

---
# Source: muster/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: muster
        app.kubernetes.io/name: muster
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: "muster"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: muster
              app.kubernetes.io/instance: "muster"
      containers:
        - name: muster
          image: "muster-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --controllers=modelserving,mpi,ray
            - --zap-log-level=info
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 160Mi
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: health, containerPort: 8082 }
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          startupProbe:
            failureThreshold: 60
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 2
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
---
# Source: muster/templates/ignored-edits.yaml
# Has kubectl print a warning when a job that has ended is edited. It refuses nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "muster-system-muster-ignored-edits"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - { apiGroups: [ray.io], apiVersions: [v1, v1alpha1], resources: [rayjobs], operations: [UPDATE] }
      - { apiGroups: [kubeflow.org], apiVersions: [v1, v2beta1], resources: [mpijobs], operations: [UPDATE] }
  matchConditions:
    - name: spec-edited
      expression: object.metadata.generation != oldObject.metadata.generation
    - name: has-ended
      expression: >-
        dyn(oldObject).?status.?jobDeploymentStatus.orValue('') in ['Complete', 'Failed'] ||
        dyn(oldObject).?status.?conditions.orValue([]).exists(c, c.type in ['Succeeded', 'Failed'] && c.status == 'True')
  variables:
    - name: honoured
      expression: >-
        ['runPolicy', 'shutdownAfterJobFinishes', 'ttlSecondsAfterFinished', 'deletionStrategy', 'cleanPodPolicy']
    - name: pairs
      expression: >-
        [[dyn(object).spec, dyn(oldObject).spec],
         [dyn(object).spec.?runPolicy.orValue({}), dyn(oldObject).spec.?runPolicy.orValue({})]]
  validations:
    - expression: >-
        variables.pairs.all(p, [0, 1].all(i, p[i].all(key,
          key in variables.honoured || (key in p[1 - i] && p[0][key] == p[1][key]))))
      messageExpression: >-
        'the job has ended, so this edit has no effect; to run it again as it now is: muster rerun ' +
        request.kind.kind.lowerAscii() + '/' + object.metadata.name
---
# Source: muster/templates/ignored-edits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "muster-system-muster-ignored-edits"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: "muster-system-muster-ignored-edits"
  validationActions: [Warn]
