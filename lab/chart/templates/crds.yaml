{{- /* As templates, like upstream's: an upgrade updates the CRDs, and an uninstall deletes them. */}}
{{- $converted := list "clusterqueues" "cohorts" "localqueues" "multikueueclusters" "workloads" }}
{{- $service := dict "name" "kueue-webhook-service" "namespace" .Release.Namespace "path" "/convert" }}
{{- $webhook := dict "clientConfig" (dict "service" $service) "conversionReviewVersions" (list "v1") }}
{{- range $path, $_ := .Files.Glob "generated/*.kueue.x-k8s.io.json" }}
{{- $crd := $.Files.Get $path | fromJson }}
{{- if has $crd.spec.names.plural $converted }}
{{- $_ := set $crd.spec "conversion" (dict "strategy" "Webhook" "webhook" $webhook) }}
{{- end }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd.metadata.name }}
  labels: {{- include "kueue.labels" $ | nindent 4 }}
spec: {{ toJson $crd.spec }}
{{- end }}
