{{/* The guardrails, in the forms that the registration needs. */}}

{{/* The policy's guardrails, and the built-in ones whose names it has not taken, as JSON. */}}
{{- define "gcguard.guardrails" -}}
{{- $all := .Values.policy.guardrails | default list -}}
{{- $names := list }}{{ range $all }}{{ $names = append $names .name }}{{ end -}}
{{- range include "gcguard.builtInGuardrails" . | fromJsonArray -}}
  {{- if not (has .name $names) }}{{ $all = append $all . }}{{ end -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{/* A label selector as one JSON list of expressions, each with its values. */}}
{{- define "gcguard.requirements" -}}
{{- $all := list -}}
{{- range $key, $value := (.).matchLabels }}{{ $all = append $all (dict "key" $key "operator" "In" "values" (list $value)) }}{{ end -}}
{{- range (.).matchExpressions }}{{ $all = append $all (dict "key" .key "operator" .operator "values" (.values | default list)) }}{{ end -}}
{{- toJson $all -}}
{{- end }}

{{/*
Each guardrail as a row of text, for the conditions to read: its name, kinds, namespaces, namespace patterns and label
requirements. The time to compile an expression grows with the square of its terms, and a string is one term.
One with a namespaceSelector has no name here, since only its own entry can tell whether it holds an object. Nor has a
freeze, since only a replica can. The name of one that takes two people starts with an exclamation mark.
*/}}
{{- define "gcguard.guardrails.rows" -}}
[{{ range $i, $_ := include "gcguard.guardrails" . | fromJsonArray }}{{ if $i }},{{ end }}
{{ include "gcguard.guardrail.row" . }}{{ end }}]
{{- end }}

{{/* CEL for whether the rows need reading. Where the guardrails name only a few kinds, it is false for nearly all others. */}}
{{- define "gcguard.guardrails.kindTest" -}}
{{- $kinds := list -}}
{{- range include "gcguard.guardrails" . | fromJsonArray -}}
  {{- range .kinds | default (list "") }}{{ $kinds = append $kinds (splitList "." . | first) }}{{ end -}}
{{- end -}}
{{- $text := join " " (uniq $kinds) -}}
{{- if and (not (has "" $kinds)) (lt (len $text) 300) }}{{ toJson $text }}.contains(request.kind.kind){{ else }}true{{ end -}}
{{- end }}

{{- define "gcguard.guardrail.row" -}}
{{- $exact := list }}{{ $patterns := list }}{{ $labels := list -}}
{{- range .namespaces }}{{ if hasSuffix "*" . }}{{ $patterns = append $patterns . }}{{ else }}{{ $exact = append $exact . }}{{ end }}{{ end -}}
{{- range include "gcguard.requirements" .selector | fromJsonArray -}}
  {{- $labels = append $labels (printf "%s:%s:%s" .key .operator (join "," .values)) -}}
{{- end -}}
{{- $name := ternary (printf "!%s" .name) .name (.twoPeople | default false) -}}
{{- if or .during (include "gcguard.requirements" .namespaceSelector | fromJsonArray) }}{{ $name = "" }}{{ end -}}
{{- list $name (join "," .kinds) (join "," $exact) (join "," $patterns) (join ";" $labels) | join " " | toJson -}}
{{- end }}

{{/*
A guardrail's selector as an objectSelector's expressions, in JSON. A policy may name a key or a value that no label can
have, such as `test-`, for which the API server would refuse the whole registration.
*/}}
{{- define "gcguard.guardrail.objectSelector" -}}
{{- $word := "[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?" }}{{ $part := "[a-z0-9]([a-z0-9-]*[a-z0-9])?" }}{{ $kept := list -}}
{{- range include "gcguard.requirements" .selector | fromJsonArray -}}
  {{- $values := list -}}
  {{- range .values }}{{ if regexMatch (printf "^(%s)?$" $word) . }}{{ $values = append $values . }}{{ end }}{{ end -}}
  {{- $isKey := and (regexMatch (printf "^(%s(\\.%s)*/)?%s$" $part $part $word) .key) (le (dir .key | len) 253) -}}
  {{- if and $isKey (eq (empty $values) (empty .values)) -}}
    {{- $kept = append $kept (merge (pick . "key" "operator") (ternary dict (dict "values" $values) (empty $values))) -}}
  {{- else if has .operator (list "In" "Exists") -}}
    {{- $kept = concat $kept (list (dict "key" "none" "operator" "Exists") (dict "key" "none" "operator" "DoesNotExist")) -}}
  {{- end -}}
{{- end -}}
{{- toJson $kept -}}
{{- end }}

{{/* The limits that `gcguard policy check` applies too, counted in the same way. */}}
{{- define "gcguard.guardrails.validate" -}}
{{- $limits := include "gcguard.limits" . | fromJson }}{{ $own := .Values.policy.guardrails | default list -}}
{{- if gt (len $own) (int $limits.count) -}}
  {{- fail (printf "the policy has %d guardrails, and the registration takes %d: merge some" (len $own) (int $limits.count)) -}}
{{- end -}}
{{- $size := 0 -}}
{{- range $own -}}
  {{- $words := concat (list .name) (.kinds | default list) (.namespaces | default list) -}}
  {{- range concat (include "gcguard.requirements" .selector | fromJsonArray) (include "gcguard.requirements" .namespaceSelector | fromJsonArray) -}}
    {{- $size = add $size (len .key) $limits.perTest }}{{ $words = concat $words .values -}}
  {{- end -}}
  {{- range $words }}{{ $size = add $size (len .) (ternary $limits.perTest $limits.perWord (hasSuffix "*" .)) }}{{ end -}}
{{- end -}}
{{- if gt $size (int $limits.size) -}}
  {{- fail (printf "the guardrails have a size of %d, and the registration takes %d: list fewer names" $size (int $limits.size)) -}}
{{- end -}}
{{- $names := dict -}}
{{- range include "gcguard.guardrails" . | fromJsonArray -}}
  {{- if hasKey $names .name }}{{ fail (printf "two guardrails are named %s" .name) }}{{ end -}}
  {{- $_ := set $names .name true -}}
{{- end -}}
{{- end }}
