apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-controller-manager
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-manager-role
  labels: {{- include "kueue.labels" . | nindent 4 }}
rules: {{ (.Files.Get "generated/manager-role.json" | fromJson).rules | toJson }}
---
# Lets the metrics server check who is asking.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-metrics-auth-role
  labels: {{- include "kueue.labels" . | nindent 4 }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-leader-election-role
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-manager-secrets-role
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, update]}
{{- $roles := dict "manager" "ClusterRole" "metrics-auth" "ClusterRole" "leader-election" "Role" "manager-secrets" "Role" }}
{{- range $name, $kind := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: kueue-{{ $name }}-rolebinding
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "kueue.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: kueue-{{ $name }}-role
subjects:
  - kind: ServiceAccount
    name: kueue-controller-manager
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
