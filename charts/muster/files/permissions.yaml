# Written by `npm run chart`. Do not edit.

families:
  ray:
    watched:
      - {apiGroups: [""], resources: [events], verbs: [create, get, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
      - {apiGroups: [""], resources: [secrets], verbs: [create, get]}
      - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [""], resources: [services], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayclusters], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayclusters/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [rayclusters/status], verbs: [patch]}
      - {apiGroups: [ray.io], resources: [raycronjobs], verbs: [get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [raycronjobs/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [raycronjobs/status], verbs: [patch]}
      - {apiGroups: [ray.io], resources: [rayjobs], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [ray.io], resources: [rayjobs/finalizers], verbs: [update]}
      - {apiGroups: [ray.io], resources: [rayjobs/status], verbs: [patch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [route.openshift.io], resources: [routes], verbs: [create, get, list, patch, watch]}
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
    own: []
    cluster: []
    lease: ray-operator-leader
    view:
      - {apiGroups: [ray.io], resources: [rayclusters, rayclusters/status], verbs: [get, list, watch]}
      - {apiGroups: [ray.io], resources: [rayjobs, rayjobs/status], verbs: [get, list, watch]}
      - {apiGroups: [ray.io], resources: [raycronjobs, raycronjobs/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [ray.io], resources: [rayjobs], verbs: [get, create, update, patch, delete, deletecollection]}
      - {apiGroups: [ray.io], resources: [raycronjobs], verbs: [get, create, update, patch, delete, deletecollection]}
  modelserving:
    watched:
      - {apiGroups: [""], resources: [events], verbs: [create, get, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [""], resources: [services], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [apps], resources: [controllerrevisions], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [create, delete, get, list, patch, watch]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings], verbs: [get, list, patch, watch]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings/finalizers], verbs: [update]}
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings/status], verbs: [patch]}
    own: []
    cluster: []
    view:
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings, modelservings/status], verbs: [get, list, watch]}
    edit:
      - {apiGroups: [workload.serving.volcano.sh], resources: [modelservings, modelservings/scale], verbs: [get, create, update, patch, delete, deletecollection]}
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
