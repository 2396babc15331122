# Written by `npm run chart`. Do not edit.

apiVersion: v2
name: gpupool-crds
version: 0.0.0
