apiVersion: v2
name: muster
description: One Kubernetes operator for distributed AI workloads
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs are in a subchart per family, since that is the only way for `crds/` to be optional.
# Helm installs those that are missing, and never changes or deletes one.
dependencies:
  - { name: ray-crds, version: 0.0.0, condition: controllers.ray }
  - { name: mpi-crds, version: 0.0.0, condition: controllers.mpi }
  - { name: modelserving-crds, version: 0.0.0, condition: controllers.modelserving }
  - { name: gpupool-crds, version: 0.0.0, condition: controllers.gpupool }
