# Written by `npm run chart`. Do not edit.

apiVersion: v2
name: mpi-crds
version: 0.0.0
