{{- $job := print (include "muster.name" .) "-metrics" -}}
apiVersion: v1
kind: Service
{{ include "muster.metadata" (list . "-metrics") }}
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 8080, targetPort: metrics }
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "muster.metadata" (list . "" .Values.monitoring.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  endpoints:
    # A workload's metrics have a namespace label of their own.
    - { port: metrics, honorLabels: true }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "muster.metadata" (list . "" .Values.monitoring.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="muster-metrics"` (printf "job=%q" $job) | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "muster.metadata" (list . "-dashboard" (merge (dict) .Values.monitoring.labels (dict "grafana_dashboard" "1"))) }}
data:
  muster.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
