{{/*
The registration's CEL. The API server evaluates it, so it holds with no replica running.

An aggregated API server compiles it with its own library, so it uses nothing newer than k8s.io/apiserver 0.27.
An error in a condition counts as a failed call, so every field that can be absent has a guard. For a field that is nearly
always there, the guard comes last, where it is seldom reached: in CEL, `error && false` is false.
Each boolean definition comes in parentheses.
*/}}

{{- define "gcguard.presets" }}{"production": [{"name": "cluster-api", "kinds": ["Cluster.cluster.x-k8s.io"]}]}{{ end }}
{{- define "gcguard.limits" }}{"count": 200, "size": 90000, "perWord": 3, "perTest": 30}{{ end }}

{{/* (list EXPRESSION PATTERNS): whether a string is one of these names, each of which may end in a star. */}}
{{- define "gcguard.cel.named" -}}
{{- $value := first . }}{{ $exact := list }}{{ $starts := list }}{{ $terms := list -}}
{{- range last . -}}
  {{- if hasSuffix "*" . }}{{ $starts = append $starts (trimSuffix "*" .) }}{{ else }}{{ $exact = append $exact . }}{{ end -}}
{{- end -}}
{{- with $exact }}{{ $terms = append $terms (printf "%s in %s" $value (toJson .)) }}{{ end -}}
{{- with $starts }}{{ $terms = append $terms (printf "%s.exists(start, %s.startsWith(start))" (toJson .) $value) }}{{ end -}}
({{ join " || " $terms | default "false" }})
{{- end }}

{{- define "gcguard.cel.controlPlane" -}}
((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] ||
request.userInfo.username.startsWith('system:serviceaccount:kube-system:') && request.userInfo.username.substring(34) in
'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) &&
has(request.userInfo.username))
{{- end }}

{{- define "gcguard.cel.live" -}}
(!(request.kind.kind in ['Pod', 'Node', 'Event', 'Lease', 'AuditRecord'] && request.kind.kind + '.' + request.kind.group in
['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp))
{{- end }}

{{- define "gcguard.cel.inherits" -}}
(request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io'])
{{- end }}

{{- define "gcguard.cel.cascade" -}}
(request.kind.kind + '.' + request.kind.group in ['Namespace.', 'CustomResourceDefinition.apiextensions.k8s.io'])
{{- end }}

{{/* The rows of the guardrails that cover the object, leaving aside namespaceSelectors. */}}
{{- define "gcguard.cel.covering" -}}
[{{ range $i, $_ := . }}{{ if $i }},{{ end }}
{{ include "gcguard.guardrail.row" . }}{{ end }}
].map(row, row.split(' ')).filter(row,
(row[1] == '' ? row[4] == '' || !{{ include "gcguard.cel.inherits" . }} : row[1].contains(request.kind.kind) &&
  (request.kind.kind in row[1].split(',') || request.kind.kind + '.' + request.kind.group in row[1].split(','))) &&
(row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
  row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', ''))))) &&
(row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
  (has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
    (label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(',')))))))
{{- end }}

{{/* (list ROOT CONDITION): the condition, with the names of those guardrails as `guardrails`. */}}
{{- define "gcguard.cel.withGuardrails" -}}
{{- with include "gcguard.guardrails" (first .) | fromJsonArray -}}
[request.operation == 'DELETE' && {{ include "gcguard.cel.live" . }} ? {{ include "gcguard.cel.covering" . }}.map(row, row[0]) : []].all(guardrails,
{{ last $ }})
{{- else }}{{ last . }}{{ end -}}
{{- end }}

{{- define "gcguard.cel.overridden" -}}
(has(oldObject.metadata.annotations) && {{ . }} in oldObject.metadata.annotations && oldObject.metadata.annotations[{{ . }}].trim() != '')
{{- end }}

{{- define "gcguard.cel.mayOverride" -}}
authorizer.group('gcguard.dev').resource('guardrails').name({{ . }}).check('override').allowed()
{{- end }}

{{- define "gcguard.cel.protectLabel" -}}
(has(oldObject.metadata.labels) && 'gcguard.dev/protect' in oldObject.metadata.labels &&
oldObject.metadata.labels['gcguard.dev/protect'] == 'true' && !{{ include "gcguard.cel.inherits" . }})
{{- end }}

{{- define "gcguard.cel.owned" -}}
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations &&
oldObject.metadata.annotations['gcguard.dev/owner'] != '')
{{- end }}

{{- define "gcguard.cel.applier" -}}
(has({{ . }}.manager) && {{ . }}.manager.startsWith('pulumi-kubernetes-') && has({{ . }}.operation) && {{ . }}.operation == 'Apply')
{{- end }}

{{/* The updates that `takeover` or `foreign-metadata` could refuse. */}}
{{- define "gcguard.cel.suspectUpdate" -}}
({{ include "gcguard.cel.owned" . }} && !(has(object.metadata.annotations) && 'gcguard.dev/owner' in object.metadata.annotations &&
  object.metadata.annotations['gcguard.dev/owner'] == oldObject.metadata.annotations['gcguard.dev/owner']) ||
has(request.options.fieldManager) && has(request.options) && request.options != null && (
  request.options.fieldManager.startsWith('pulumi-kubernetes-') && has(oldObject.metadata.managedFields) &&
    (size(oldObject.metadata.managedFields) > 1000 || oldObject.metadata.managedFields.exists(entry,
      {{ include "gcguard.cel.applier" "entry" }} && entry.manager != request.options.fieldManager)) ||
  {{ include "gcguard.cel.named" (list "request.options.fieldManager" (dig "foreignMetadata" "managers" (list "kusion") .Values.policy)) }} &&
    ['labels', 'annotations', 'finalizers', 'ownerReferences'].exists(part, part in oldObject.metadata &&
      (!(part in object.metadata) || oldObject.metadata[part] != object.metadata[part] &&
        (size(oldObject.metadata[part]) > 100 || size(object.metadata[part]) > 100 || oldObject.metadata[part].exists(item,
          part == 'ownerReferences' ? !object.metadata[part].exists(kept, kept.uid == item.uid) : !(item in object.metadata[part])))))))
{{- end }}

{{/*
Whether a rule could refuse the request. The canary is there to be refused in a dry run; its real delete is part of an
uninstall.
*/}}
{{- define "gcguard.cel.intercepted" -}}
({{ include "gcguard.cel.live" . }} && (request.operation == 'UPDATE'
  ? {{ include "gcguard.cel.suspectUpdate" . }} && !{{ include "gcguard.cel.controlPlane" . }}
  : (!{{ include "gcguard.cel.controlPlane" . }} || {{ include "gcguard.cel.protectLabel" . }} || {{ include "gcguard.cel.cascade" . }}
      {{- if include "gcguard.guardrails" . | fromJsonArray }} || size(guardrails) > 0{{ end }}) &&
    !(request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) && has(oldObject.metadata.labels) &&
      'gcguard.dev/canary' in oldObject.metadata.labels && !(has(request.dryRun) && request.dryRun))))
{{- end }}

{{/* What an outage never blocks: the control plane, nodes and system namespaces. */}}
{{- define "gcguard.cel.system" -}}
({{ include "gcguard.cel.controlPlane" . }} || has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups ||
{{- with .Values.webhook.systemUsers }}
has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }} ||
{{- end }}
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})
{{- end }}

{{/* What is worth blocking while no replica answers. */}}
{{- define "gcguard.cel.critical" -}}
(((request.operation == 'DELETE' && ({{ include "gcguard.cel.protectLabel" . }} ||
  request.kind.kind in ['Namespace', 'CustomResourceDefinition', 'ResourceTracker'] && ({{ include "gcguard.cel.cascade" . }}
  {{- if .Values.policy.tools.kubevela }} || request.kind.kind + '.' + request.kind.group == 'ResourceTracker.core.oam.dev'{{ end }})) ||
{{ include "gcguard.cel.owned" . }} && (!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
  !oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)) ||
size(oldObject.metadata.managedFields) > 1 && has(oldObject.metadata.managedFields) && size(oldObject.metadata.managedFields) <= 1000 &&
  oldObject.metadata.managedFields.exists(one, {{ include "gcguard.cel.applier" "one" }} && oldObject.metadata.managedFields.exists(other,
    has(other.manager) && other.manager == 'pulumi-kubernetes' || {{ include "gcguard.cel.applier" "other" }} && other != one))) &&
!{{ include "gcguard.cel.overridden" "(request.operation == 'DELETE' ? 'gcguard.dev/allow-delete' : 'gcguard.dev/allow-update')" }}
{{- if include "gcguard.guardrails" . | fromJsonArray }} ||
[guardrails.filter(name, name != '')].all(names, size(names) > 0 && (size(names) > 2 ||
  !{{ include "gcguard.cel.overridden" "'gcguard.dev/allow-delete'" }} || !names.all(name, {{ include "gcguard.cel.mayOverride" "name" }})))
{{- end }}) &&
{{- $groups := include "gcguard.failClosedGroups" . }}
{{- if ne $groups "[\"*\"]" }} request.kind.group in {{ $groups }} &&{{ end }}
!{{ include "gcguard.cel.system" . }} &&
!(request.kind.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] &&
  !has(request.namespace) && oldObject.metadata.name == {{ include "gcguard.fullname" . | toJson }}))
{{- end }}

{{- define "gcguard.condition.critical" -}}
{{- $reached := printf "%s && (request.operation == 'DELETE' || %s)" (include "gcguard.cel.live" .) (include "gcguard.cel.suspectUpdate" .) -}}
{{- include "gcguard.cel.withGuardrails" (list . (printf "%s &&\n%s" (include "gcguard.cel.critical" .) $reached)) -}}
{{- end }}

{{- define "gcguard.condition.ordinary" -}}
{{- include "gcguard.cel.withGuardrails" (list . (printf "%s &&\n!%s" (include "gcguard.cel.intercepted" .) (include "gcguard.cel.critical" .))) -}}
{{- end }}

{{- define "gcguard.condition.ephemeral" -}}
{{- include "gcguard.cel.withGuardrails" (list . (include "gcguard.cel.intercepted" .)) -}}
{{- end }}

{{/* (list ROOT GUARDRAIL): what its entry's selectors leave to be asked. */}}
{{- define "gcguard.condition.guardrail" -}}
{{- $root := first . }}{{ with last . -}}
{{- with .kinds }}{{ $bare := list }}{{ $full := list -}}
  {{- range . }}{{ if contains "." . }}{{ $full = append $full . }}{{ else }}{{ $bare = append $bare . }}{{ end }}{{ end -}}
({{ include "gcguard.cel.named" (list "request.kind.kind" $bare) }} || {{ include "gcguard.cel.named" (list "request.kind.kind + '.' + request.kind.group" $full) }}) &&
{{ else }}{{ if include "gcguard.requirements" .selector | fromJsonArray }}!{{ include "gcguard.cel.inherits" . }} &&
{{ end }}{{ end -}}
{{- with .namespaces }}{{ include "gcguard.cel.named" (list "request.namespace" .) }} &&
{{ end -}}
{{ include "gcguard.cel.live" . }} && !{{ include "gcguard.cel.system" $root }} &&
!({{ include "gcguard.cel.overridden" "'gcguard.dev/allow-delete'" }} && {{ include "gcguard.cel.mayOverride" (toJson .name) }})
{{- end }}
{{- end }}
