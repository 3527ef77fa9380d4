{{/*
The registration's CEL. The API server evaluates it, so it holds with no replica running.

An error in a condition counts as a failed call, so every field that can be absent is read as an optional.
Each boolean definition comes in parentheses.
*/}}

{{/* (list EXPRESSION PATTERNS): whether a string is one of these names, each of which may end in a star. */}}
{{- define "gcguard.cel.named" -}}
{{- $value := first . }}{{ $exact := list }}{{ $terms := list -}}
{{- range last . -}}
  {{- if hasSuffix "*" . }}{{ $terms = append $terms (printf "%s.startsWith(%s)" $value (trimSuffix "*" . | toJson)) -}}
  {{- else }}{{ $exact = append $exact . }}{{ end -}}
{{- end -}}
{{- if $exact }}{{ $terms = prepend $terms (printf "%s in %s" $value (toJson $exact)) }}{{ end -}}
({{ join " || " $terms | default "false" }})
{{- end }}

{{- define "gcguard.cel.namespace" }}request.?namespace.orValue(''){{ end }}
{{- define "gcguard.cel.user" }}request.userInfo.?username.orValue(''){{ end }}
{{- define "gcguard.cel.resource" }}(request.resource.group + '/' + request.resource.resource){{ end }}

{{/* The identities that only `protected` applies to. A test keeps this list equal to the binary's. */}}
{{- define "gcguard.cel.controlPlane" -}}
({{ include "gcguard.cel.user" . }} in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] ||
({{ include "gcguard.cel.user" . }}.startsWith('system:serviceaccount:kube-system:') && request.userInfo.username.substring(34) in [
  'attachdetach-controller', 'certificate-controller', 'cronjob-controller', 'daemon-set-controller',
  'deployment-controller', 'endpoint-controller', 'endpointslice-controller', 'endpointslicemirroring-controller',
  'ephemeral-volume-controller', 'generic-garbage-collector', 'job-controller',
  'legacy-service-account-token-cleaner', 'namespace-controller', 'node-controller', 'persistent-volume-binder',
  'pod-garbage-collector', 'pv-protection-controller', 'pvc-protection-controller', 'replicaset-controller',
  'replication-controller', 'resource-claim-controller', 'statefulset-controller', 'token-cleaner',
  'ttl-after-finished-controller']))
{{- end }}

{{/* The policy's guardrails and its preset's, as JSON. */}}
{{- define "gcguard.guardrails" -}}
{{- $all := .Values.policy.guardrails | default list -}}
{{- if eq (.Values.policy.preset | default "") "production" -}}
  {{- $all = append $all (dict "name" "cluster-api" "kinds" (list "Cluster.cluster.x-k8s.io")) -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{/* Whether a guardrail covers the object, leaving aside its namespaceSelector: CEL cannot see a namespace's labels. */}}
{{- define "gcguard.cel.guardrail" -}}
{{- $terms := list -}}
{{- with .kinds -}}
  {{- $bare := list }}{{ $full := list -}}
  {{- range . }}{{ if contains "." . }}{{ $full = append $full . }}{{ else }}{{ $bare = append $bare . }}{{ end }}{{ end -}}
  {{- $bare = include "gcguard.cel.named" (list "request.kind.kind" $bare) -}}
  {{- $full = include "gcguard.cel.named" (list "(request.kind.kind + '.' + request.kind.group)" $full) -}}
  {{- $terms = append $terms (printf "(%s || %s)" $bare $full) -}}
{{- end -}}
{{- with .namespaces -}}
  {{- $terms = append $terms "request.?namespace.orValue('') != ''" -}}
  {{- $terms = append $terms (include "gcguard.cel.named" (list (include "gcguard.cel.namespace" .) .)) -}}
{{- end -}}
{{- range $key, $value := (.selector).matchLabels -}}
  {{- $terms = append $terms (printf "oldObject.metadata.?labels[?%s] == optional.of(%s)" (toJson $key) (toJson $value)) -}}
{{- end -}}
{{- range (.selector).matchExpressions -}}
  {{- $label := printf "oldObject.metadata.?labels[?%s]" (toJson .key) -}}
  {{- $term := printf "%s.hasValue()" $label -}}
  {{- if has .operator (list "In" "NotIn") }}{{ $term = printf "%s && %s.value() in %s" $term $label (toJson (.values | default list)) }}{{ end -}}
  {{- $terms = append $terms (printf "%s(%s)" (ternary "!" "" (has .operator (list "NotIn" "DoesNotExist"))) $term) -}}
{{- end -}}
({{ join " && " $terms | default "true" }})
{{- end }}

{{/*
Whether these guardrails hold the object: one covers it, and no override lifts it. An expression can afford two
authorization checks, so an object under more than two guardrails stays held.
*/}}
{{- define "gcguard.cel.held" -}}
([[{{ range $i, $guardrail := . }}{{ if $i }}, {{ end }}{{ include "gcguard.cel.guardrail" . }} ? {{ toJson .name }} : ''{{ end }}]
  .filter(name, name != '')].exists(names, size(names) > 0 && (
    !{{ include "gcguard.cel.overridden" . }} || size(names) > 2 ||
    names.exists(name, !authorizer.group('gcguard.dev').resource('guardrails').name(name).check('override').allowed()))))
{{- end }}

{{/* CEL has no clock, so an expired override counts here. A running replica still refuses it. */}}
{{- define "gcguard.cel.overridden" -}}
(oldObject.metadata.?annotations[?(request.operation == 'DELETE' ? 'gcguard.dev/allow-delete' : 'gcguard.dev/allow-update')]
  .orValue('').trim() != '')
{{- end }}

{{- define "gcguard.cel.protectLabel" -}}
(oldObject.metadata.?labels[?'gcguard.dev/protect'].orValue('') == 'true' &&
  !({{ include "gcguard.cel.resource" . }} in ['/endpoints', 'discovery.k8s.io/endpointslices']))
{{- end }}

{{- define "gcguard.cel.pulumiManagers" -}}
oldObject.metadata.?managedFields.orValue([]).filter(entry,
  entry.?operation.orValue('') == 'Apply' && entry.?manager.orValue('').startsWith('pulumi-kubernetes-'))
{{- end }}

{{/* The updates that `takeover` or `foreign-metadata` could refuse. */}}
{{- define "gcguard.cel.suspectUpdate" -}}
{{- $manager := "request.?options.?fieldManager.orValue('')" -}}
((oldObject.metadata.?annotations[?'gcguard.dev/owner'].hasValue() &&
  oldObject.metadata.?annotations[?'gcguard.dev/owner'] != object.metadata.?annotations[?'gcguard.dev/owner']) ||
({{ $manager }}.startsWith('pulumi-kubernetes-') &&
  {{ include "gcguard.cel.pulumiManagers" . }}.exists(entry, entry.manager != {{ $manager }})) ||
({{ include "gcguard.cel.named" (list $manager (dig "foreignMetadata" "managers" (list "kusion") .Values.policy)) }} && (
  oldObject.metadata.?labels.orValue({}).exists(key, !(key in object.metadata.?labels.orValue({}))) ||
  oldObject.metadata.?annotations.orValue({}).exists(key, !(key in object.metadata.?annotations.orValue({}))) ||
  oldObject.metadata.?finalizers.orValue([]).exists(name, !(name in object.metadata.?finalizers.orValue([]))) ||
  oldObject.metadata.?ownerReferences.orValue([]).exists(old,
    !object.metadata.?ownerReferences.orValue([]).exists(kept, kept.uid == old.uid)))))
{{- end }}

{{/*
Whether a rule could refuse the request. The canary is there to be refused in a dry run; its real delete is part of an
uninstall.
*/}}
{{- define "gcguard.cel.intercepted" -}}
(!({{ include "gcguard.cel.resource" . }} in
  ['/pods', '/nodes', '/events', 'events.k8s.io/events', 'coordination.k8s.io/leases', 'gcguard.dev/auditrecords']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
(request.operation == 'UPDATE'
  ? {{ include "gcguard.cel.suspectUpdate" . }} && !{{ include "gcguard.cel.controlPlane" . }}
  : (!{{ include "gcguard.cel.controlPlane" . }} || {{ include "gcguard.cel.protectLabel" . }}
      {{- range include "gcguard.guardrails" . | fromJsonArray }} || {{ include "gcguard.cel.guardrail" . }}{{ end }}) &&
    !({{ include "gcguard.cel.namespace" . }} == {{ toJson .Release.Namespace }} &&
      has(oldObject.metadata.labels) && 'gcguard.dev/canary' in oldObject.metadata.labels && !request.?dryRun.orValue(false))))
{{- end }}

{{/* What an outage never blocks: the control plane, nodes, system namespaces and gcguard's own objects. */}}
{{- define "gcguard.cel.system" -}}
({{ include "gcguard.cel.controlPlane" . }} || 'system:nodes' in request.userInfo.?groups.orValue([]) ||
{{ include "gcguard.cel.named" (list (include "gcguard.cel.user" .) .Values.webhook.systemUsers) }} ||
{{ include "gcguard.cel.named" (list (include "gcguard.cel.namespace" .) (append .Values.webhook.systemNamespaces .Release.Namespace)) }} ||
(request.resource.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] && {{ include "gcguard.cel.namespace" . }} == '' &&
  oldObject.metadata.name == {{ include "gcguard.fullname" . | toJson }}))
{{- end }}

{{/* What is worth blocking while no replica answers. */}}
{{- define "gcguard.cel.critical" -}}
{{- $guardrails := list -}}
{{- range include "gcguard.guardrails" . | fromJsonArray }}{{ if not .namespaceSelector }}{{ $guardrails = append $guardrails . }}{{ end }}{{ end -}}
(!{{ include "gcguard.cel.system" . }} && (
  (!{{ include "gcguard.cel.overridden" . }} && (
    (request.operation == 'DELETE' && ({{ include "gcguard.cel.protectLabel" . }} ||
      {{ include "gcguard.cel.resource" . }} in ['/namespaces', 'apiextensions.k8s.io/customresourcedefinitions'
      {{- if .Values.policy.tools.kubevela }}, 'core.oam.dev/resourcetrackers'{{ end }}])) ||
    (oldObject.metadata.?annotations[?'gcguard.dev/owner'].hasValue() &&
      !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))) ||
    size({{ include "gcguard.cel.pulumiManagers" . }}) >
      {{- /* A resource that created the object by POST is the first of the two. */}}
      (oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.?manager.orValue('') == 'pulumi-kubernetes') ? 0 : 1)))
  {{- with $guardrails }} ||
  (request.operation == 'DELETE' && {{ include "gcguard.cel.held" . }})
  {{- end }}))
{{- end }}
