{{- define "kueue.selector" -}}
app.kubernetes.io/name: kueue
app.kubernetes.io/instance: {{ .Release.Name }}
control-plane: controller-manager
{{- end }}

{{- define "kueue.labels" -}}
{{ include "kueue.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: kueue-{{ .Chart.Version }}
{{- end }}

{{/* The rest of a namespaced object's metadata, after its name. */}}
{{- define "kueue.namespaceAndLabels" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "kueue.labels" . | nindent 2 }}
{{- end }}

{{- define "kueue.config" -}}
{{- $config := fromYaml .Values.managerConfig.controllerManagerConfigYaml }}
{{- if not $config.internalCertManagement }}
{{- $names := dict "webhookServiceName" "kueue-webhook-service" "webhookSecretName" "kueue-webhook-server-cert" }}
{{- $_ := set $config "internalCertManagement" (set $names "enable" true) }}
{{- end }}
{{- toYaml $config }}
{{- end }}
