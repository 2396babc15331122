{{- /* Gives "true" unless the object exists and is not this release's, as when TensorFusion's chart made it. */}}
{{- define "muster.mayCreate" -}}
{{- $root := index . 0 }}
{{- $live := lookup (index . 1) (index . 2) (index . 3) (index . 4) }}
{{- $owner := dig "metadata" "annotations" dict $live }}
{{- $isOurs := and (eq (get $owner "meta.helm.sh/release-name") $root.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $root.Release.Namespace) }}
{{- if or (not $live) $isOurs }}true{{ end }}
{{- end }}

{{- if .Values.controllers.gpupool }}
apiVersion: v1
kind: Service
{{ include "muster.metadata" (list . "-connection" (dict "muster.dev/connection-endpoint" "true")) }}
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - { name: connection, port: 8080, targetPort: connection }

{{- if .Values.gpuPool.createDependencies }}
{{- $namespace := .Values.gpuPool.namespace }}
{{- if and (ne $namespace .Release.Namespace) (include "muster.mayCreate" (list . "v1" "Namespace" "" $namespace)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    # Hypervisors share the host's processes and network.
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
{{- end }}

{{- range $role := list "hypervisor" "discovery" }}
{{- $account := eq $role "hypervisor" | ternary "tensor-fusion-hypervisor-sa" "tensor-fusion-sys" }}
{{- $name := print (include "muster.sharedName" $) ":" $role }}
{{- if include "muster.mayCreate" (list $ "v1" "ServiceAccount" $namespace $account) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
  # A new account would void the tokens of running hypervisors.
  annotations: { helm.sh/resource-policy: keep }
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
rules:
  {{- if eq $role "hypervisor" }}
  - { apiGroups: [''], resources: [namespaces, nodes, pods], verbs: [get, list, watch] }
  - { apiGroups: [tensor-fusion.ai], resources: [gpunodes, gpus], verbs: [get, list, patch, update, watch] }
  - { apiGroups: [tensor-fusion.ai], resources: [gpunodes/status, gpus/status], verbs: [get, patch, update] }
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  {{- else }}
  - { apiGroups: [tensor-fusion.ai], resources: [gpunodes], verbs: [get] }
  - { apiGroups: [tensor-fusion.ai], resources: [gpunodes/finalizers], verbs: [update] }
  - { apiGroups: [tensor-fusion.ai], resources: [gpus], verbs: [create, get, update] }
  - { apiGroups: [tensor-fusion.ai], resources: [gpunodes/status, gpus/status], verbs: [get, patch] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }} }
subjects:
  - { kind: ServiceAccount, name: {{ $account }}, namespace: {{ $namespace | quote }} }
{{- end }}

{{- if include "muster.mayCreate" (list . "v1" "ConfigMap" $namespace "tensor-fusion-sys-public-gpu-info") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tensor-fusion-sys-public-gpu-info
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
data:
  # The hypervisor requires every field.
  gpu-info.yaml: |
    {{- range $name, $tflops := merge (dict) .Values.gpuPool.models (.Files.Get "files/gpu-models.yaml" | fromYaml) }}
    - {{ dict "model" $name "fullModelName" $name "vendor" "NVIDIA" "costPerHour" 0 "fp16TFlops" $tflops | toJson }}
    {{- end }}
{{- end }}

{{- range $name, $value := dict "tensor-fusion-high" 10000 "tensor-fusion-critical" 100000 }}
{{- if include "muster.mayCreate" (list $ "scheduling.k8s.io/v1" "PriorityClass" "" $name) }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $name }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
value: {{ $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
