# Every five minutes, starts a one-pod Ray cluster, runs a job on it and deletes it. A finished RayJob goes after an hour.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: census
spec:
  schedule: '*/5 * * * *'
  timeZone: Europe/Paris
  jobTemplate:
    entrypoint: python -c 'import ray; ray.init(); print("Nodes:", len(ray.nodes()))'
    activeDeadlineSeconds: 280 # Ends before the next one starts.
    deletionStrategy:
      deletionRules:
        - { policy: DeleteCluster, condition: { jobStatus: SUCCEEDED } }
        - { policy: DeleteCluster, condition: { jobDeploymentStatus: Failed } }
        - { policy: DeleteSelf, condition: { jobStatus: SUCCEEDED, ttlSeconds: 3600 } }
    rayClusterSpec:
      rayVersion: 2.61.0
      headGroupSpec:
        rayStartParams:
          object-store-memory: '100000000'
        template:
          spec:
            containers:
              - name: head
                image: rayproject/ray:2.61.0
                resources:
                  requests: { cpu: 250m, memory: 1Gi }
