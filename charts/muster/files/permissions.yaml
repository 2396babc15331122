# Written by `npm run chart`. Do not edit.

families:
  ray:
    watched:
      - {apiGroups: [""], resources: [configmaps], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [events], verbs: [create, get, list, patch]}
      - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [pods/log], verbs: [get]}
      - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
      - {apiGroups: [""], resources: [secrets], verbs: [create, delete, get, patch]}
      - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [services], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [cert-manager.io], resources: [certificates], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [cert-manager.io], resources: [issuers], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayclusters], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayclusters/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [rayclusters/status], verbs: [patch]}
      - {apiGroups: [ray.io], resources: [raycronjobs], verbs: [get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [raycronjobs/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [raycronjobs/status], verbs: [patch]}
      - {apiGroups: [ray.io], resources: [rayjobs], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayjobs/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [rayjobs/status], verbs: [patch]}
      - {apiGroups: [ray.io], resources: [rayservices], verbs: [get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayservices/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [rayservices/status], verbs: [patch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
      - {apiGroups: [route.openshift.io], resources: [routes], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
    own: []
    cluster:
      - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
      - {apiGroups: [""], resources: [nodes], verbs: [get]}
      - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
    lease: ray-operator-leader
    view:
      - {apiGroups: [ray.io], resources: [rayclusters, rayclusters/status], verbs: [get, list, watch]}
      - {apiGroups: [ray.io], resources: [rayjobs, rayjobs/status], verbs: [get, list, watch]}
      - {apiGroups: [ray.io], resources: [raycronjobs, raycronjobs/status], verbs: [get, list, watch]}
      - {apiGroups: [ray.io], resources: [rayservices, rayservices/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [ray.io], resources: [rayjobs], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [ray.io], resources: [raycronjobs], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [ray.io], resources: [rayservices], verbs: [get, create, update, patch, delete, deletecollection]}
  mpi:
    watched:
      - {apiGroups: [""], resources: [configmaps], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [events], verbs: [create, get, list, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
      - {apiGroups: [""], resources: [pods/log], verbs: [get]}
      - {apiGroups: [""], resources: [secrets], verbs: [create, delete, get, patch]}
      - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [services], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
      - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [delete, get, list, patch, watch]}
      - {apiGroups: [kubeflow.org], resources: [mpijobs/finalizers], verbs: [update]}
      - {apiGroups: [kubeflow.org], resources: [mpijobs/status], verbs: [patch]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
      - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
    own: []
    cluster:
      - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
    lease: mpi-operator
    view:
      - {apiGroups: [kubeflow.org], resources: [mpijobs, mpijobs/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [get, create, update, patch, delete, deletecollection]}
  modelserving:
    watched:
      - {apiGroups: [""], resources: [configmaps], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [""], resources: [events], verbs: [create, get, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [secrets], verbs: [get]}
      - {apiGroups: [""], resources: [services], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [apps], resources: [controllerrevisions], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
      - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings], verbs: [get, list, patch, watch]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings/finalizers], verbs: [update]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings/status], verbs: [patch]}
    own: []
    cluster:
      - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
    view:
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings, modelservings/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings, modelservings/scale], verbs: [get, create, update, patch, delete, deletecollection]}
  gpupool:
    watched:
      - {apiGroups: [""], resources: [configmaps], verbs: [get]}
      - {apiGroups: [""], resources: [events], verbs: [create, get, list, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
      - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
      - {apiGroups: [""], resources: [secrets], verbs: [get]}
      - {apiGroups: [""], resources: [services], verbs: [create, get]}
      - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
      - {apiGroups: [apps], resources: [statefulsets], verbs: [get]}
      - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionconnections], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionconnections/finalizers], verbs: [update]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionconnections/status], verbs: [patch]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionworkloads], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionworkloads/finalizers], verbs: [update]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionworkloads/status], verbs: [patch]}
      - {apiGroups: [tensor-fusion.ai], resources: [workloadprofiles], verbs: [get]}
    own:
      - {apiGroups: [""], resources: [secrets], verbs: [create, get]}
      - {apiGroups: [""], resources: [secrets], resourceNames: [muster-gpupool-webhook], verbs: [get, patch]}
    cluster:
      - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch, watch]}
      - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [muster-gpupool], verbs: [create, get, patch]}
      - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create, get]}
      - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpunodes], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpunodes/finalizers], verbs: [update]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpunodes/status], verbs: [patch]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpupools], verbs: [get, list, patch, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpupools/finalizers], verbs: [update]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpupools/status], verbs: [patch]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpus], verbs: [get, list, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [gpus/status], verbs: [patch]}
      - {apiGroups: [tensor-fusion.ai], resources: [schedulingconfigtemplates], verbs: [get]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionclusters], verbs: [get]}
    view:
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionworkloads, tensorfusionworkloads/status], verbs: [get, list, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [workloadprofiles, workloadprofiles/status], verbs: [get, list, watch]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionconnections, tensorfusionconnections/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionworkloads], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [tensor-fusion.ai], resources: [workloadprofiles], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [tensor-fusion.ai], resources: [tensorfusionconnections], verbs: [get, create, update, patch, delete, deletecollection]}
proxy:
  - apiGroups:
      - ""
    resources:
      - pods/proxy
    verbs:
      - create
      - delete
      - get
      - update
