# Serves a greeting at http://greeter-serve-svc:8000.
# Edit `greeting` and the running replica takes it. Edit RELEASE and a new cluster takes over.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: greeter
spec:
  serveConfigV2: |
    applications:
      - name: greeter
        import_path: greeter:app
        deployments:
          - name: Greeter
            user_config:
              greeting: Hello
  rayClusterConfig:
    rayVersion: 2.61.0
    headGroupSpec:
      rayStartParams:
        num-cpus: '1'
        object-store-memory: '100000000'
      template:
        spec:
          containers:
            - name: head
              image: rayproject/ray:2.61.0
              env:
                - { name: PYTHONPATH, value: /app }
                - { name: RELEASE, value: one }
              resources:
                requests: { cpu: 250m, memory: 2Gi }
              volumeMounts:
                - { name: app, mountPath: /app }
          volumes:
            - name: app
              configMap: { name: greeter }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  greeter.py: |
    import os

    from ray import serve


    @serve.deployment
    class Greeter:
        def reconfigure(self, config):
            self.greeting = config["greeting"]

        async def __call__(self, request):
            return f"{self.greeting} from release {os.environ['RELEASE']}"


    app = Greeter.bind()
