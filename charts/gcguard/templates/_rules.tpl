{{/* The `rules` of the entries that cover every resource, or every one that webhook.resources lists. */}}

{{/*
(list $ GROUPS): the covered resources in these API groups, as a JSON list of {apiGroups, resources}. GROUPS is JSON, and may be ["*"].
*/}}
{{- define "gcguard.resources" -}}
{{- $wanted := fromJsonArray (last .) }}{{ $sets := list }}{{ $wholeGroups := list -}}
{{- range $group, $resources := (first .).Values.webhook.resources -}}
  {{- if or (has "*" $wanted) (has $group $wanted) -}}
    {{- if has "*" $resources -}}
      {{- $wholeGroups = append $wholeGroups $group -}}
    {{- else -}}
      {{- $sets = append $sets (dict "apiGroups" (list $group) "resources" $resources) -}}
    {{- end -}}
  {{- end -}}
{{- else -}}
  {{- $wholeGroups = $wanted -}}
{{- end -}}
{{- with $wholeGroups }}{{ $sets = append $sets (dict "apiGroups" . "resources" (list "*")) }}{{ end -}}
{{- toJson $sets -}}
{{- end }}

{{/* (list $ GROUPS RESOURCE): empty unless this resource of the core group is covered. */}}
{{- define "gcguard.coversCore" -}}
{{- $resource := last . -}}
{{- range include "gcguard.resources" (initial .) | fromJsonArray -}}
  {{- if and (or (has "*" .apiGroups) (has "" .apiGroups)) (or (has "*" .resources) (has $resource .resources)) }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* (list $ GROUPS OPERATION SCOPE). These leave out subresources, so status, scale and evictions never match. */}}
{{- define "gcguard.rules" -}}
{{- $operation := index . 2 }}{{ $scope := index . 3 -}}
{{- range include "gcguard.resources" (slice . 0 2) | fromJsonArray }}
- {operations: [{{ $operation }}], apiGroups: {{ toJson .apiGroups }}, apiVersions: ["*"], resources: {{ toJson .resources }}, scope: {{ quote $scope }}}
{{- end }}
{{- end }}

{{/* (list $ GROUPS). A namespaceSelector matches every cluster-scoped object, so an entry for some namespaces must leave those out. */}}
{{- define "gcguard.rules.namespacedDeletes" -}}
{{- include "gcguard.rules" (concat . (list "DELETE" "Namespaced")) }}
{{- if include "gcguard.coversCore" (append . "namespaces") }}
- {operations: [DELETE], apiGroups: [""], apiVersions: ["*"], resources: [namespaces], scope: Cluster}
{{- end }}
{{- end }}

{{/* (list $ GROUPS): updates of the resources and of their subresources, some of which can change metadata too. */}}
{{- define "gcguard.rules.metadataUpdates" -}}
{{- range include "gcguard.resources" . | fromJsonArray }}
{{- $paths := list }}{{ range .resources }}{{ $paths = append $paths (printf "%s/*" .) }}{{ end }}
- {operations: [UPDATE], apiGroups: {{ toJson .apiGroups }}, apiVersions: ["*"], resources: {{ toJson $paths }}, scope: "*"}
{{- end }}
{{- end }}
