{{- /* As templates, like upstream's: an upgrade updates the CRDs, and an uninstall deletes them. */}}
{{- $converted := list "clusterqueues" "cohorts" "localqueues" "multikueueclusters" "workloads" }}
{{- $service := dict "name" "kueue-webhook-service" "namespace" .Release.Namespace "path" "/convert" }}
{{- $webhook := dict "clientConfig" (dict "service" $service) "conversionReviewVersions" (list "v1") }}
{{- range $path, $_ := .Files.Glob "generated/*.kueue.x-k8s.io.json" }}
{{- $crd := $.Files.Get $path | fromJson }}
{{- if has $crd.spec.names.plural $converted }}
{{- $_ := set $crd.spec "conversion" (dict "strategy" "Webhook" "webhook" $webhook) }}
{{- end }}
{{- /* The API server works through each schema many times in an install, and old versions are used only of LocalQueues. */}}
{{- range $version := $crd.spec.versions }}
{{- if and (ne $crd.spec.names.plural "localqueues") (not $version.storage) }}
{{- $_ := set $version.schema "openAPIV3Schema" (dict "type" "object" "x-kubernetes-preserve-unknown-fields" true) }}
{{- $_ := unset $version "selectableFields" }}
{{- end }}
{{- if eq $crd.spec.names.plural "workloads" }}
{{- /* The API server sends every write to the conversion webhook, to cache it in each version that is served. */}}
{{- $_ := set $version "served" $version.storage }}
{{- /* A Pod's spec is most of the schema, and Kueue copies it from what was validated already. */}}
{{- if $version.storage }}
{{- $template := $version.schema.openAPIV3Schema.properties.spec.properties.podSets.items.properties.template }}
{{- $_ := set $template.properties "spec" (dict "type" "object" "x-kubernetes-preserve-unknown-fields" true) }}
{{- end }}
{{- end }}
{{- end }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd.metadata.name }}
  labels: {{- include "kueue.labels" $ | nindent 4 }}
spec: {{ toJson $crd.spec }}
{{- end }}
