{{- define "muster.name" -}}
{{- (contains "muster" .Release.Name | ternary .Release.Name (print .Release.Name "-muster")) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "muster.sharedName" -}}
{{ .Release.Namespace }}:{{ include "muster.name" . }}
{{- end }}

{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with omit (.Values.commonLabels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/version" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The defaults are in the templates, since `helm upgrade --reuse-values` leaves out a new chart's values. */}}
{{- define "muster.serviceAccount" -}}
{{- $account := .Values.serviceAccount | default dict }}
{{- if and (not (dig "create" true $account)) (not $account.name) }}{{ fail "serviceAccount.name: is required when serviceAccount.create is false" }}{{ end }}
{{- $account.name | default (include "muster.name" .) }}
{{- end }}

{{/* Takes defaults, and a value whose keys replace theirs. A null removes one. */}}
{{- define "muster.overridden" -}}
{{- $result := first . }}
{{- range $key, $value := last . }}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $result $key }}{{ else }}{{ $_ := set $result $key $value }}{{ end }}
{{- end }}
{{- toYaml $result }}
{{- end }}

{{/* Takes the root context and a suffix for the name, and optionally more labels. */}}
{{- define "muster.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ print (include "muster.name" $root) (index . 1) | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- $labels := include "muster.labels" $root | fromYaml }}
    {{- range slice . 2 }}{{ $labels = merge (dict) (. | default dict) $labels }}{{ end }}
    {{- toYaml $labels | nindent 4 }}
{{- end }}

{{- define "muster.families" -}}
{{- $chosen := list }}
{{- range $family, $on := .Values.controllers }}{{ if $on }}{{ $chosen = append $chosen $family }}{{ end }}{{ end }}
{{- if not $chosen }}{{ fail "controllers: turn on at least one family" }}{{ end }}
{{- if and .Values.controllers.gpupool .Values.watchNamespaces }}
{{- fail "controllers.gpupool works on the whole cluster: turn it off, or empty watchNamespaces" }}
{{- end }}
{{- join "," $chosen }}
{{- end }}

{{/* A role and its binding to the operator; without a namespace, for the whole cluster. */}}
{{- define "muster.grant" -}}
{{- if .rules }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := print (include "muster.sharedName" .root) .suffix }}
{{- range list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $name | quote }}
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "muster.labels" $.root | nindent 4 }}
{{- if eq . $kind }}
rules:
  {{- range uniq $.rules }}
  - {{ toJson . }}
  {{- end }}
{{- else }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }} }
subjects:
  - kind: ServiceAccount
    name: {{ include "muster.serviceAccount" $.root | quote }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
