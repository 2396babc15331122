# The workload families to run. Permissions and CRDs follow.
controllers:
  ray: true
  mpi: true
  modelserving: true
  gpupool: false

# Empty for all. With a list, Muster gets Roles in those namespaces instead of a ClusterRole.
watchNamespaces: []

# Where the operators that Muster replaces keep their Leases. Empty for the release's namespace.
leaseNamespaces:
  ray: ''
  mpi: ''

# As --batch-scheduler: volcano, or per family ray=volcano,mpi=default.
batchScheduler: ''
# KubeRay's feature gates, as Name: true.
featureGates: {}
# The contents of KubeRay's Configuration file.
rayConfig: {}
# Reach Ray's dashboards through the API server, where a network policy closes the direct way.
useKubernetesProxy: false
# An admission policy that has kubectl warn of an edit to a job that has ended. Left out with watchNamespaces.
warnOfIgnoredEdits: true

gpuPool:
  # Where hypervisors and discovery Jobs run.
  namespace: tensor-fusion-sys
  webhookFailurePolicy: Ignore
  # Creates that namespace, and the accounts, list of GPU models and PriorityClasses that the pool's pods need.
  # Those that something else has made are left alone.
  createDependencies: true
  # Adds to the list of GPU models, or corrects it: the name that nvidia-smi shows, and its dense FP16 TFLOPS.
  models: {}

logLevel: info
extraArgs: []
env: []
extraVolumes: []
extraVolumeMounts: []

image:
  repository: muster-operator
  # Empty for the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads. The other keeps its caches warm.
replicas: 2
# The request holds about 2,000 pods. Add 10Mi for each further 1,000.
resources:
  requests: { cpu: 100m, memory: 160Mi }
  limits: { memory: 1Gi }
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# On every object but the CRDs, and on the pods.
commonLabels: {}

# A key here replaces the default of that name, and null removes it. The defaults meet the restricted Pod Security Standard.
podSecurityContext: {}
securityContext: {}
startupProbe: {}
livenessProbe: {}
readinessProbe: {}

serviceAccount:
  # False uses an existing one, which must be named. It gets Muster's permissions either way.
  create: true
  # Empty for the Deployment's name.
  name: ''
  annotations: {}

rbac:
  # For the kinds that a scheduler plugin keeps.
  extraRules: []
  # Adds the workload kinds to Kubernetes' view, edit and admin roles.
  userRoles: true

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # Put on all three, for whatever selects them.
  labels: {}
