apiVersion: v1
kind: Service
metadata:
  name: kueue-visibility-server
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
spec:
  selector: {{- include "kueue.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: 8082, protocol: TCP}
---
# Lets that server learn how the API server identifies itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-visibility-server-auth-reader
  namespace: kube-system
  labels: {{- include "kueue.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: kueue-controller-manager, namespace: {{ .Release.Namespace | quote }}}
