# Counts the primes below ten million, half on each of two workers. `muster demo` runs this file.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: primes
spec:
  entrypoint: python /job/primes.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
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
              volumeMounts:
                - { name: job, mountPath: /job }
          volumes:
            - name: job
              configMap: { name: primes }
    workerGroupSpecs:
      - groupName: sieves
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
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
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: primes
data:
  primes.py: |
    import math
    import socket

    import ray

    LIMIT = 10_000_000


    # An actor keeps its CPU, and a worker has one, so the two cannot share a worker.
    @ray.remote(num_cpus=1)
    class Sieve:
        def count(self, low, high):
            prime = bytearray([1]) * (high - low)
            for factor in range(2, math.isqrt(high) + 1):
                first = max(factor, math.ceil(low / factor)) * factor
                prime[first - low :: factor] = bytes(len(range(first, high, factor)))
            return socket.gethostname(), sum(prime)


    ray.init(logging_level="warning")
    halves = [(2, LIMIT // 2), (LIMIT // 2, LIMIT)]
    sieves = [Sieve.remote() for _ in halves]
    counts = ray.get([sieve.count.remote(*half) for sieve, half in zip(sieves, halves)])
    for (low, high), (worker, count) in zip(halves, counts):
        print(f"{worker} found {count:,} primes from {low:,} to {high:,}")
    print(f"There are {sum(count for _, count in counts):,} primes below {LIMIT:,}.")
