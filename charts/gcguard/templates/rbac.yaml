{{- $name := include "gcguard.fullname" . }}
{{- $followsClaims := include "gcguard.anyRuleIsOn" (list . "data-loss") }}
{{- $managed := eq .Values.tls.source "managed" }}
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "gcguard.serviceAccount" . }}
  {{- include "gcguard.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "gcguard.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list{{ if $followsClaims }}, watch{{ end }}]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list]}

  # Which Pods mount a claim, whether its node is still there, and whether a caller is a Pod or an aggregated API server.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}

  # Workloads, bindings, what has the protect label, and the deploy tools' records.
  {{- include "gcguard.rules.watches" . | trim | nindent 2 }}
  {{- if or $followsClaims (include "gcguard.hasUndo" .) }}
  {{- $dataGroups := include "gcguard.builtInDataGroups" . | fromJsonArray }}
  {{- range dig "kinds" list .Values.policy }}
  {{- $kinds := list .kind (dig "data" "via" "kind" "" .) }}
  {{- if .data }}
  {{- range $kinds }}
  {{- $group := splitList "." . | rest | join "." }}
  {{- if contains "." $group }}{{ $dataGroups = append $dataGroups $group }}{{ end }}
  {{- end }}
  {{- end }}
  {{- end }}

  # Cloud databases, buckets, snapshots and the other kinds that hold data. Only those that are installed are watched.
  - {apiGroups: {{ uniq $dataGroups | toJson }}, resources: ["*"], verbs: [list, watch]}
  {{- end }}

  # What a Namespace or a CRD would take with it.
  {{- if .Values.policy.readSecrets }}
  - {apiGroups: ["*"], resources: ["*"], verbs: [list]}
  {{- else }}
  - apiGroups: [""]
    resources: [configmaps, endpoints, limitranges, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list]
  {{- $groups := list "apiextensions.crossplane.io" "apps" "autoscaling" "batch" "discovery.k8s.io" "networking.k8s.io" "policy" "rbac.authorization.k8s.io" }}
  - {apiGroups: {{ concat $groups .Values.rbac.extraGroups | toJson }}, resources: ["*"], verbs: [list]}
  {{- end }}
  {{- if include "gcguard.hasUndo" . }}

  # Undo switches volumes to Retain and back. It reads by lists, since get on every kind would include pods/exec.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [patch]}
  {{- end }}

  # Whether a requester may override a guardrail, or is a database's operator.
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

  # The audit trail.
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [gcguard.dev], resources: [auditrecords, localauditrecords], verbs: [get, list, watch, create, update, patch, delete]}
  {{- if $managed }}

  # Its own caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations{{ if include "gcguard.signs" . }}, mutatingwebhookconfigurations{{ end }}]
    resourceNames: [{{ $name }}]
    verbs: [get, watch, patch]
  {{- end }}
---
# Whoever has one of the three stock roles in a namespace may read the findings there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "gcguard.viewRole" . }}
  labels:
    {{- include "gcguard.labels" . | nindent 4 }}
    {{- range list "view" "edit" "admin" }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - {apiGroups: [gcguard.dev], resources: [localauditrecords], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "gcguard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "gcguard.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  {{- include "gcguard.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [gcguard-pause], verbs: [get, list, watch]}
  {{- if include "gcguard.keepsHolds" . }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [gcguard-holds], verbs: [get, list, watch, patch]}
  # The chart does not render that ConfigMap, so that no upgrade or GitOps tool resets it.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  {{- end }}
  {{- if include "gcguard.hasUndo" . }}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch, create, delete]}
  {{- end }}
  {{- if $managed }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-tls], verbs: [get, watch, update]}
  # To put the Secret back if it is deleted. RBAC cannot limit a create to one name.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  {{- include "gcguard.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "gcguard.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
