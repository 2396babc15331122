# Two groups, each with a prefill and a decode instance of one entry pod and one worker. A short Python server stands
# where the inference engine would: as with a real one, an entry pod is ready only once its workers have joined it.
apiVersion: workload.serving.volcano.sh/v1alpha1
kind: ModelServing
metadata:
  name: chat
spec:
  replicas: 2
  schedulerName: default-scheduler # With volcano, each group is placed whole or not at all.
  rolloutStrategy:
    rollingUpdateConfiguration:
      maxUnavailable: 1
  template:
    restartGracePeriodSeconds: 60
    roles:
      - name: prefill
        workerReplicas: 1
        entryTemplate: &engine
          spec:
            terminationGracePeriodSeconds: 1
            containers:
              - name: engine
                image: rayproject/ray:2.61.0 # Any image with Python will do.
                command: [python, -u, /engine/engine.py]
                readinessProbe:
                  httpGet: { port: 8000 }
                  periodSeconds: 1
                resources:
                  requests: { cpu: 50m, memory: 32Mi }
                volumeMounts:
                  - { name: engine, mountPath: /engine }
            volumes:
              - name: engine
                configMap: { name: chat-engine }
        workerTemplate: *engine
      - name: decode
        workerReplicas: 1
        entryTemplate: *engine
        workerTemplate: *engine
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: chat-engine
data:
  engine.py: |
    import os
    import socket
    import time
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from urllib.request import urlopen

    SIZE = int(os.environ["GROUP_SIZE"])
    ENTRY = os.environ["ENTRY_ADDRESS"]
    IS_WORKER = os.environ["WORKER_INDEX"] != "0"
    NAME = socket.gethostname()
    members = {NAME}


    class Engine(BaseHTTPRequestHandler):
        def do_POST(self):
            members.add(self.path[1:])
            print(f"{self.path[1:]} joined")
            self.reply(200, NAME)

        def do_GET(self):
            self.reply(200 if IS_WORKER or len(members) == SIZE else 503, " ".join(sorted(members)))

        def reply(self, status, text):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass


    while IS_WORKER:
        try:
            entry = urlopen(f"http://{ENTRY}:8000/{NAME}", data=b"", timeout=2).read().decode()
            print(f"joined {entry} at {ENTRY}")
            break
        except OSError:
            time.sleep(0.5)

    HTTPServer(("", 8000), Engine).serve_forever()
