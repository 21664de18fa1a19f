{{- $config := include "kueue.config" . | fromYaml }}
{{- $frameworks := dig "integrations" "frameworks" list $config }}
{{- $system := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .Release.Namespace) }}
{{- $managedNamespaces := dig "managedJobsNamespaceSelector" (dict "matchExpressions" (list $system)) $config }}
{{- $optionalFrameworks := dict "pods" "pod" "deployments" "deployment" "statefulsets" "statefulset" }}
apiVersion: v1
kind: Service
metadata:
  name: kueue-webhook-service
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
spec:
  selector: {{- include "kueue.selector" . | nindent 4 }}
  ports:
    - {port: 443, targetPort: 9443, protocol: TCP}
---
# The controller fills this in.
apiVersion: v1
kind: Secret
metadata:
  name: kueue-webhook-server-cert
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
{{- range $path, $_ := .Files.Glob "generated/*-webhook-configuration.json" }}
{{- $generated := $.Files.Get $path | fromJson }}
{{- range $webhook := $generated.webhooks }}
  {{- $rule := first $webhook.rules }}
  {{- $_ := set $webhook.clientConfig.service "name" "kueue-webhook-service" }}
  {{- $_ := set $webhook.clientConfig.service "namespace" $.Release.Namespace }}
  {{- if not (has "kueue.x-k8s.io" $rule.apiGroups) }}
    {{- $_ := set $webhook "namespaceSelector" $managedNamespaces }}
  {{- end }}
  {{- with get $optionalFrameworks (first $rule.resources) }}
    {{- $_ := set $webhook "failurePolicy" (has . $frameworks | ternary "Fail" "Ignore") }}
  {{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $generated.kind }}
metadata:
  name: kueue-{{ $generated.metadata.name }}
  labels: {{- include "kueue.labels" $ | nindent 4 }}
webhooks: {{- toYaml $generated.webhooks | nindent 2 }}
{{- end }}
