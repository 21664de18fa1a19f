{{- $controller := .Values.controllerManager }}
{{- $manager := $controller.manager }}
{{- $gates := list }}
{{- range $controller.featureGates }}
{{- $gates = append $gates (printf "%s=%t" .name .enabled) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kueue-manager-config
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
data:
  controller_manager_config.yaml: |
    {{- include "kueue.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller-manager
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
spec:
  replicas: {{ $controller.replicas }}
  {{- with $controller.strategy }}
  strategy: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels: {{- include "kueue.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kueue.selector" . | nindent 8 }}
      annotations:
        charts.kueue.x-k8s.io/config-checksum: {{ include "kueue.config" . | sha256sum | quote }}
        {{- with $manager.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: kueue-controller-manager
      terminationGracePeriodSeconds: 10
      {{- with $manager.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $key := list "hostNetwork" "nodeSelector" "tolerations" "topologySpreadConstraints" "imagePullSecrets" }}
      {{- with get $controller $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: manager
          image: {{ $manager.image.repository }}:{{ $manager.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          command: [/manager]
          args:
            - --config=/controller_manager_config.yaml
            - --zap-log-level={{ $manager.logLevel }}
            {{- with $gates }}
            - --feature-gates={{ join "," . }}
            {{- end }}
          resources: {{ toJson $manager.resources }}
          ports:
            - {name: webhook-server, containerPort: 9443, protocol: TCP}
            - {name: metrics, containerPort: 8443, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
          volumeMounts:
            - name: cert
              mountPath: /tmp/k8s-webhook-server/serving-certs
            - name: manager-config
              mountPath: /controller_manager_config.yaml
              subPath: controller_manager_config.yaml
            - name: visibility
              mountPath: /visibility
      volumes:
        - name: cert
          secret: {secretName: kueue-webhook-server-cert}
        - name: manager-config
          configMap: {name: kueue-manager-config}
        - name: visibility
          emptyDir: {}
{{- if $controller.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kueue-manager-pdb
  {{- include "kueue.namespaceAndLabels" . | nindent 2 }}
spec:
  minAvailable: {{ $controller.podDisruptionBudget.minAvailable }}
  selector:
    matchLabels: {{- include "kueue.selector" . | nindent 6 }}
{{- end }}
