{{/* Short enough to take a suffix and stay a valid Service name. */}}
{{- define "gcguard.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-gcguard" .Release.Name) (contains "gcguard" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "gcguard.viewRole" -}}
{{ include "gcguard.fullname" . }}-view
{{- end }}

{{- define "gcguard.selectorLabels" -}}
app.kubernetes.io/name: gcguard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: webhook
{{- end }}

{{- define "gcguard.labels" -}}
app.kubernetes.io/name: gcguard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/* Namespace and labels, to follow an object's name. */}}
{{- define "gcguard.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gcguard.labels" . | nindent 2 }}
{{- end }}

{{- define "gcguard.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "gcguard.fullname" .) -}}
{{- end }}

{{- define "gcguard.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}

{{/* What the webhook's pods and the test's pod share. */}}
{{- define "gcguard.podSpec" -}}
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "gcguard.container" -}}
image: {{ include "gcguard.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
env:
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef:
        fieldPath: metadata.namespace
  {{- with .Values.logLevel }}
  - name: GCGUARD_LOG
    value: {{ . }}
  {{- end }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* (list $ RULE...): empty if each of these rules is disabled everywhere. */}}
{{- define "gcguard.anyRuleIsOn" -}}
{{- $policy := (first .).Values.policy -}}
{{- range $rule := rest . -}}
  {{- if ne (dig "rules" $rule "" $policy) "disabled" }}true{{ end -}}
  {{- range $policy.scopes }}{{ if hasKey .rules $rule }}true{{ end }}{{ end -}}
{{- end -}}
{{- end }}

{{/* (list $ RULE...): empty unless one of these rules, which deny by default, refuses something. */}}
{{- define "gcguard.anyRuleDenies" -}}
{{- $policy := (first .).Values.policy -}}
{{- if eq $policy.mode "enforce" -}}
  {{- range $rule := rest . -}}
    {{- if eq (dig "rules" $rule "deny" $policy) "deny" }}true{{ end -}}
    {{- range $policy.scopes }}{{ if eq (dig "rules" $rule "" .) "deny" }}true{{ end }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Empty unless overrides are signed as they are written. */}}
{{- define "gcguard.signs" -}}
{{- if dig "signOverrides" true .Values.webhook }}true{{ end -}}
{{- end }}

{{/* The user names of the supervised users and ServiceAccounts, as JSON. */}}
{{- define "gcguard.supervisedUsers" -}}
{{- $users := dig "supervised" "users" list .Values.policy | default list -}}
{{- range dig "supervised" "serviceAccounts" list .Values.policy -}}
  {{- $users = append $users (printf "system:serviceaccount:%s" (replace "/" ":" .)) -}}
{{- end -}}
{{- toJson $users -}}
{{- end }}

{{/* (list $ PATH): where an entry of a registration calls. */}}
{{- define "gcguard.clientConfig" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
matchPolicy: Equivalent
clientConfig:
  {{- if eq $root.Values.tls.source "existing" }}
  caBundle: {{ b64enc $root.Values.tls.existing.caBundle }}
  {{- end }}
  service:
    name: {{ include "gcguard.fullname" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
    path: {{ last . }}
    port: 443
{{- end }}

{{- define "gcguard.registration.metadata" -}}
name: {{ include "gcguard.fullname" . }}
labels:
  {{- include "gcguard.labels" . | nindent 2 }}
annotations:
  # Otherwise AKS rewrites the selectors, and fights Helm over them.
  admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.source "certManager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "gcguard.fullname" . }}
  {{- end }}
  {{- with .Values.webhook.annotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Empty unless undo is on. */}}
{{- define "gcguard.hasUndo" -}}
{{- if dig "undo" "enabled" false .Values.policy }}true{{ end -}}
{{- end }}

{{/* The API groups of the entries that fail closed, as JSON. The API server takes "*" only by itself. */}}
{{- define "gcguard.failClosedGroups" -}}
{{- $groups := .Values.webhook.failClosedGroups | default (list "*") -}}
{{- ternary (list "*") (uniq $groups) (has "*" $groups) | toJson -}}
{{- end }}

{{/* (list EXPRESSION PATTERNS): CEL for whether a string is one of these names, each of which may end in a star. */}}
{{- define "gcguard.cel.named" -}}
{{- $value := first . }}{{ $exact := list }}{{ $starts := list }}{{ $terms := list -}}
{{- range last . -}}
  {{- if hasSuffix "*" . }}{{ $starts = append $starts (trimSuffix "*" .) }}{{ else }}{{ $exact = append $exact . }}{{ end -}}
{{- end -}}
{{- with $exact }}{{ $terms = append $terms (printf "%s in %s" $value (toJson .)) }}{{ end -}}
{{- with $starts }}{{ $terms = append $terms (printf "%s.exists(start, %s.startsWith(start))" (toJson .) $value) }}{{ end -}}
({{ join " || " $terms | default "false" }})
{{- end }}

{{/* A duration from the values, which the schema limits to one number and one unit. */}}
{{- define "gcguard.seconds" -}}
{{- mul (regexFind "[0-9]+" . | atoi) (get (dict "h" 3600 "m" 60 "s" 1) (regexFind "[hms]" .)) -}}
{{- end }}

{{/* Values that are each valid, and together give replicas that never answer. */}}
{{- define "gcguard.validate" -}}
{{- $ports := list (int .Values.ports.webhook) (int .Values.ports.metrics) -}}
{{- if and .Values.hostNetwork (has 10250 $ports) -}}
{{- fail "hostNetwork with port 10250 clashes with the kubelet: set ports.webhook to a free port, such as 10260" -}}
{{- end -}}
{{- if and (include "gcguard.hasUndo" .) (not .Values.policy.readSecrets) -}}
{{- fail "undo saves Secrets, so policy.undo.enabled needs policy.readSecrets" -}}
{{- end -}}
{{- if eq (first $ports) (last $ports) -}}
{{- fail "ports.webhook and ports.metrics must differ" -}}
{{- end -}}
{{- with .Values.tls.managed -}}
{{- if gt (include "gcguard.seconds" .caOverlap | atoi | mul 6) (include "gcguard.seconds" .caValidity | atoi) -}}
{{- fail "tls.managed.caOverlap must be at most a sixth of tls.managed.caValidity" -}}
{{- end -}}
{{- end -}}
{{- if and (eq .Values.tls.source "existing") (not (and .Values.tls.existing.secretName .Values.tls.existing.caBundle)) -}}
{{- fail "tls.source=existing needs tls.existing.secretName and tls.existing.caBundle" -}}
{{- end -}}
{{- end }}
