{{- $name := include "gcguard.fullname" . }}
{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "gcguard.labels" $ | fromYaml) .serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gcguard
      app.kubernetes.io/instance: {{ $.Release.Name | quote }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .serviceMonitor.interval }}}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-board
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "gcguard.labels" $ | fromYaml) .dashboard.labels | toJson }}
data:
  gcguard.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- if .alerts.enabled }}
{{- $ours := printf "job=%q, namespace=%q" $name $.Release.Namespace }}
{{- $rules := $.Files.Get "files/alerts.yaml" | replace "TARGET" $ours }}
{{- $rules = replace "CERTIFICATE_DAYS" (toString .alerts.certificateDays) $rules }}
{{- with $.Values.clusterName }}
{{- $rules = replace "labels: {" (printf "labels: {cluster: %q, " .) $rules }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "gcguard.labels" $ | fromYaml) .alerts.labels | toJson }}
spec:
  {{- $rules | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
