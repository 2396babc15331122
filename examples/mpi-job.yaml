# Adds up one number from each of two workers with an allreduce. Try it: muster demo examples/mpi-job.yaml
#
# The image is the sandbox's. Elsewhere, use one with Open MPI, mpi4py, sshd, and an ssh that asks no questions.
# With apiVersion kubeflow.org/v1 the same job runs over kubectl exec, and the image needs no SSH.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: allreduce
spec:
  slotsPerWorker: 1
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 0
  mpiReplicaSpecs:
    Launcher:
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: muster.local/ray:2.61.0
              command: [mpirun, python, -c]
              args:
                - |
                  from mpi4py import MPI

                  world = MPI.COMM_WORLD
                  mine = 20 + 2 * world.rank
                  total = world.allreduce(mine)
                  print(f"rank {world.rank} of {world.size} on {MPI.Get_processor_name()} gave {mine}; the sum is {total}")
              resources:
                requests: { cpu: 100m, memory: 128Mi }
    Worker:
      replicas: 2
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: worker
              image: muster.local/ray:2.61.0
              resources:
                requests: { cpu: 100m, memory: 128Mi }
