# For Kthena, beside Muster: routes the model "chat" to the ModelServing chat, and keeps two or three groups of it.
# That has one role, whose entry pods serve on port 8000 and export the metric "waiting".
apiVersion: networking.serving.volcano.sh/v1alpha1
kind: ModelServer
metadata: { name: chat }
spec:
  inferenceEngine: vLLM
  workloadPort: { port: 8000 }
  workloadSelector:
    matchLabels: { modelserving.volcano.sh/name: chat, modelserving.volcano.sh/entry: 'true' }
---
apiVersion: networking.serving.volcano.sh/v1alpha1
kind: ModelRoute
metadata: { name: chat }
spec:
  modelName: chat
  rules: [{ targetModels: [{ modelServerName: chat }] }]
---
apiVersion: workload.serving.volcano.sh/v1alpha1
kind: AutoscalingPolicy
metadata: { name: chat }
spec:
  metrics: [{ name: waiting, targetValue: '5' }]
  behavior:
    scaleDown: { period: 1s, stabilizationWindow: 0s }
    scaleUp:
      stablePolicy: { period: 1s, stabilizationWindow: 0s }
      panicPolicy: { period: 1s, panicModeHold: 0s }
  homogeneousTarget:
    minReplicas: 2
    maxReplicas: 3
    target:
      targetRef: { kind: ModelServing, name: chat }
      metricSources:
        waiting: { pod: { port: 8000, uri: /metrics } }
