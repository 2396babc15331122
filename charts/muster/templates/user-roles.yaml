{{- if .Values.rbac.userRoles }}
{{- $declared := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- range $role := list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print (include "muster.sharedName" $) ":" $role | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- range $family := include "muster.families" $ | splitList "," }}
  {{- range index $declared.families $family $role }}
  - {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
