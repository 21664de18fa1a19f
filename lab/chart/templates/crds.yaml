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
{{- /* These parts of a Pod are over half of a Workload's schema, and Kueue copies them from what was validated already. */}}
{{- if and (eq $crd.spec.names.plural "workloads") $version.storage }}
{{- $pod := $version.schema.openAPIV3Schema.properties.spec.properties.podSets.items.properties.template.properties.spec }}
{{- range list "affinity" "ephemeralContainers" "initContainers" "volumes" }}
{{- $_ := set $pod.properties . (dict "x-kubernetes-preserve-unknown-fields" true) }}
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
