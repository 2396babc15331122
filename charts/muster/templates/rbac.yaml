{{- $declared := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- $watched := .Values.rbac.extraRules }}
{{- $own := list }}
{{- $cluster := list }}
{{- $leases := dict .Release.Namespace (list "muster-leader") }}
{{- range $family := include "muster.families" . | splitList "," }}
  {{- $needs := get $declared.families $family }}
  {{- $watched = concat $watched $needs.watched }}
  {{- $own = concat $own $needs.own }}
  {{- $cluster = concat $cluster $needs.cluster }}
  {{- with $needs.lease }}
    {{- $namespace := get $.Values.leaseNamespaces $family | default $.Release.Namespace }}
    {{- $_ := append (get $leases $namespace | default list) . | set $leases $namespace }}
  {{- end }}
{{- end }}
{{- if .Values.useKubernetesProxy }}{{ $watched = concat $watched $declared.proxy }}{{ end }}
{{- $account := .Values.serviceAccount | default dict }}

{{- if dig "create" true $account }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "muster.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
  {{- with $account.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- range .Values.watchNamespaces }}
  {{- include "muster.grant" (dict "root" $ "suffix" "" "namespace" . "rules" $watched) }}
{{- else }}
  {{- include "muster.grant" (dict "root" . "suffix" "" "namespace" "" "rules" (concat $watched $cluster)) }}
{{- end }}
{{- include "muster.grant" (dict "root" . "suffix" ":own" "namespace" .Release.Namespace "rules" $own) }}

{{- range $namespace, $names := $leases }}
  {{- $any := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
  {{- $rules := list (merge (dict "verbs" (list "create")) $any) (merge (dict "verbs" (list "get" "update") "resourceNames" $names) $any) }}
  {{- include "muster.grant" (dict "root" $ "suffix" ":leases" "namespace" $namespace "rules" $rules) }}
{{- end }}
