{{- if and .Values.warnOfIgnoredEdits (not .Values.watchNamespaces) (or .Values.controllers.ray .Values.controllers.mpi) }}
{{- $name := print (include "muster.sharedName" .) "-ignored-edits" | replace ":" "-" }}
# Has kubectl print a warning when a job that has ended is edited. It refuses nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      {{- if .Values.controllers.ray }}
      - { apiGroups: [ray.io], apiVersions: [v1, v1alpha1], resources: [rayjobs], operations: [UPDATE] }
      {{- end }}
      {{- if .Values.controllers.mpi }}
      - { apiGroups: [kubeflow.org], apiVersions: [v1, v2beta1], resources: [mpijobs], operations: [UPDATE] }
      {{- end }}
  matchConditions:
    - name: spec-edited
      expression: object.metadata.generation != oldObject.metadata.generation
    - name: has-ended
      expression: >-
        dyn(oldObject).?status.?jobDeploymentStatus.orValue('') in ['Complete', 'Failed'] ||
        dyn(oldObject).?status.?conditions.orValue([]).exists(c, c.type in ['Succeeded', 'Failed'] && c.status == 'True')
  variables:
    - name: honoured
      expression: >-
        ['runPolicy', 'shutdownAfterJobFinishes', 'ttlSecondsAfterFinished', 'deletionStrategy', 'cleanPodPolicy']
    - name: pairs
      expression: >-
        [[dyn(object).spec, dyn(oldObject).spec],
         [dyn(object).spec.?runPolicy.orValue({}), dyn(oldObject).spec.?runPolicy.orValue({})]]
  validations:
    - expression: >-
        variables.pairs.all(p, [0, 1].all(i, p[i].all(key,
          key in variables.honoured || (key in p[1 - i] && p[0][key] == p[1][key]))))
      messageExpression: >-
        'the job has ended, so this edit has no effect; to run it again as it now is: muster rerun ' +
        request.kind.kind.lowerAscii() + '/' + object.metadata.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Warn]
{{- end }}
