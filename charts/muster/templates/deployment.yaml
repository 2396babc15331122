{{- $args := list "run" (print "--controllers=" (include "muster.families" .)) (print "--zap-log-level=" .Values.logLevel) }}
{{- with .Values.watchNamespaces }}{{ $args = append $args (print "--watch-namespace=" (join "," .)) }}{{ end }}
{{- range $family, $namespace := .Values.leaseNamespaces }}
  {{- with $namespace }}{{ $args = append $args (print "--" $family "-lease-namespace=" .) }}{{ end }}
{{- end }}
{{- with .Values.batchScheduler }}{{ $args = append $args (print "--batch-scheduler=" .) }}{{ end }}
{{- with .Values.featureGates }}
  {{- $gates := list }}
  {{- range $gate, $on := . }}{{ $gates = append $gates (printf "%s=%t" $gate $on) }}{{ end }}
  {{- $args = append $args (print "--feature-gates=" (join "," $gates)) }}
{{- end }}
{{- if .Values.useKubernetesProxy }}{{ $args = append $args "--use-kubernetes-proxy" }}{{ end }}
{{- if .Values.controllers.gpupool }}
  {{- $args = append $args (print "--webhook-service=" (include "muster.name" .) "-webhook") }}
  {{- $args = append $args (print "--webhook-failure-policy=" .Values.gpuPool.webhookFailurePolicy) }}
  {{- $args = append $args (print "--gpu-pool-namespace=" .Values.gpuPool.namespace) }}
  {{- $args = append $args "--connection-bind-address=:8083" }}
  {{- $args = append $args (printf "--connection-url=http://%s-connection.%s.svc:8080" (include "muster.name" .) .Release.Namespace) }}
{{- end }}
{{- $volumes := .Values.extraVolumes }}
{{- $mounts := .Values.extraVolumeMounts }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- with .Values.rayConfig }}
  {{- $args = append $args "--config=/etc/muster/ray.yaml" }}
  {{- $volumes = append $volumes (dict "name" "config" "configMap" (dict "name" (include "muster.name" $))) }}
  {{- $mounts = append $mounts (dict "name" "config" "mountPath" "/etc/muster" "readOnly" true) }}
  {{- $_ := set $annotations "muster.dev/config-hash" (toYaml . | sha256sum) }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "muster.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "muster.selector" . | fromYaml) .Values.podLabels (include "muster.labels" . | fromYaml) | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "muster.serviceAccount" . | quote }}
      enableServiceLinks: false
      securityContext:
        {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- include "muster.overridden" (list $restricted .Values.podSecurityContext) | nindent 8 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "muster.selector" . | nindent 14 }}
      {{- range $field, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" | merge (dict "volumes" $volumes) }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: muster
          image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- concat $args .Values.extraArgs | toYaml | nindent 12 }}
          {{- range $field, $value := dict "env" .Values.env "resources" .Values.resources "volumeMounts" $mounts }}
          {{- with $value }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: health, containerPort: 8082 }
            {{- if .Values.controllers.gpupool }}
            - { name: connection, containerPort: 8083 }
            - { name: webhook, containerPort: 9443 }
          # The webhook must answer until its Service has stopped sending to this pod.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
            {{- end }}
          {{- $alive := dict "path" "/healthz" "port" "health" }}
          {{- $ready := dict "path" "/readyz" "port" "health" }}
          {{- range $field, $default := dict
            "startupProbe" (dict "httpGet" $alive "periodSeconds" 2 "timeoutSeconds" 5 "failureThreshold" 60)
            "livenessProbe" (dict "httpGet" $alive "timeoutSeconds" 5 "failureThreshold" 6)
            "readinessProbe" (dict "httpGet" $ready "periodSeconds" 5 "timeoutSeconds" 5)
            "securityContext" (dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")))
          }}
          {{ $field }}:
            {{- include "muster.overridden" (list $default (index $.Values $field)) | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "muster.metadata" (list . "") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
{{- end }}
{{- with .Values.rayConfig }}
---
apiVersion: v1
kind: ConfigMap
{{ include "muster.metadata" (list $ "") }}
data:
  ray.yaml: {{ merge (dict "apiVersion" "config.ray.io/v1alpha1" "kind" "Configuration") . | toYaml | quote }}
{{- end }}
