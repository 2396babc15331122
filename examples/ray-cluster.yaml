# A head, and up to four workers that Ray's autoscaler starts when there is work and removes after a minute without.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: elastic
  annotations:
    muster.dev/rollout-max-unavailable: '1' # An edited worker group is replaced one pod at a time.
spec:
  rayVersion: 2.61.0
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 60
  authOptions:
    mode: token
  headGroupSpec:
    rayStartParams:
      num-cpus: '0' # Leaves the computing to the workers.
      object-store-memory: '100000000'
    template:
      spec:
        containers:
          - name: head
            image: rayproject/ray:2.61.0
            resources:
              requests: { cpu: 250m, memory: 1Gi }
  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 4
      rayStartParams:
        num-cpus: '1'
        object-store-memory: '100000000'
      template:
        spec:
          containers:
            - name: worker
              image: rayproject/ray:2.61.0
              resources:
                requests: { cpu: 250m, memory: 512Mi }
