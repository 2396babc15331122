# Teaches Argo CD the health of Muster's kinds, and what Ray's autoscaler owns. Merge it into Argo CD's settings:
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
data:
  resource.customizations.health.ray.io_RayCluster: &health |
    local spec, status = obj.spec or {}, obj.status or {}

    local function condition(name, value)
      for _, each in ipairs(status.conditions or {}) do
        if each.type == name and each.status == (value or "True") then return each end
      end
    end

    local checks = {}

    function checks.RayCluster()
      -- On KubeRay 1.1's CRD, which has no conditions, this is all that tells of a stuck cluster.
      if status.reason and status.reason ~= "" then return "Degraded", status.reason end
      if spec.suspend and status.state == "suspended" then return "Suspended" end
      local ready = status.readyWorkerReplicas or status.availableWorkerReplicas or 0
      local wanted = status.desiredWorkerReplicas or 0
      local rollout = condition("OutdatedPods")
      if rollout and rollout.reason == "RollingOut" then return "Progressing", rollout.message end
      if spec.suspend or status.state ~= "ready" or condition("HeadPodReady", "False") or ready < wanted then
        return "Progressing", ready .. " of " .. wanted .. " workers are ready"
      end
      return "Healthy"
    end

    function checks.RayJob()
      local phase = status.jobDeploymentStatus
      if phase == "Complete" and status.jobStatus == "SUCCEEDED" then return "Healthy" end
      if phase == "Complete" or phase == "Failed" or phase == "ValidationFailed" then return "Degraded", status.message end
      return phase == "Suspended" and "Suspended" or "Progressing", status.message
    end

    function checks.RayCronJob()
      return spec.suspend and "Suspended" or "Healthy"
    end

    function checks.RayService()
      if condition("Suspended") then return "Suspended" end
      local pending = (status.pendingServiceStatus or {}).rayClusterName
      if pending and pending ~= "" then return "Progressing", "starting " .. pending end
      return status.serviceStatus == "Running" and "Healthy" or "Progressing"
    end

    function checks.MPIJob()
      if condition("Succeeded") then return "Healthy" end
      if condition("Failed") then return "Degraded", condition("Failed").message end
      return condition("Suspended") and "Suspended" or "Progressing"
    end

    function checks.ModelServing()
      local ready, wanted = status.availableReplicas or 0, spec.replicas or 1
      local isDone = obj.status and ready >= wanted and not condition("UpdateInProgress")
      return isDone and "Healthy" or "Progressing", ready .. " of " .. wanted .. " groups are ready"
    end

    function checks.GPUPool()
      return status.phase == "Running" and "Healthy" or "Progressing", status.phase
    end

    local function health()
      if status.observedGeneration and status.observedGeneration < obj.metadata.generation then
        return "Progressing", "the edit has yet to be seen"
      end
      if condition("Stalled") then return "Degraded", condition("Stalled").message end
      return checks[obj.kind]()
    end

    local state, message = health()
    return { status = state, message = message or "" }
  resource.customizations.health.ray.io_RayJob: *health
  resource.customizations.health.ray.io_RayCronJob: *health
  resource.customizations.health.ray.io_RayService: *health
  resource.customizations.health.kubeflow.org_MPIJob: *health
  resource.customizations.health.workload.serving.volcano.sh_ModelServing: *health
  resource.customizations.health.tensor-fusion.ai_GPUPool: *health
  resource.customizations.ignoreDifferences.ray.io_RayCluster: |
    jqPathExpressions:
      - .spec | select(.enableInTreeAutoscaling) | .workerGroupSpecs[]? | (.replicas, .scaleStrategy)
