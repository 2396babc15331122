{{- if .Values.controllers.gpupool -}}
apiVersion: v1
kind: Service
{{ include "muster.metadata" (list . "-webhook") }}
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - { name: webhook, port: 443, targetPort: webhook }
---
# Muster fills this in, certificate included. It is here so that uninstalling removes it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: muster-gpupool
  labels:
    {{- include "muster.labels" . | nindent 4 }}
{{- end }}
