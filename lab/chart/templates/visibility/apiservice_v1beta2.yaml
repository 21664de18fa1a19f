{{- /* As in Kueue's own chart, no value leaves it out. */ -}}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  labels: {{- include "kueue.labels" . | nindent 4 }}
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: kueue-visibility-server, namespace: {{ .Release.Namespace | quote }}}
