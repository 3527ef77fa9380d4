{{- /*
A delete goes to at most one of critical, ordinary, ephemeral and claims. An update goes to at most one of critical-update and
ordinary-update. A guardrail that selects namespaces by label needs an entry of its own, and the deletes that it covers go to that one
as well. The conditions are in _generated.tpl, and the rules in _rules.tpl.
*/ -}}
{{- define "gcguard.webhook" -}}
sideEffects: NoneOnDryRun
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
{{ include "gcguard.clientConfig" (list . "/validate") }}
{{- end }}

{{- /* (list $ GROUPS): a write that would put another's name on an override. */ -}}
{{- define "gcguard.webhook.forgeries" -}}
sideEffects: None
timeoutSeconds: {{ (first .).Values.webhook.timeoutSeconds }}
{{ include "gcguard.clientConfig" (list (first .) "/verify") }}
rules:
  {{- include "gcguard.rules.metadataUpdates" . | trim | nindent 2 }}
objectSelector:
  matchExpressions: [{key: gcguard.dev/allow-seal, operator: Exists}]
matchConditions:
  - name: forged
    expression: |-
      {{- include "gcguard.condition.forged" (first .) | nindent 6 }}
{{- end }}

{{- define "gcguard.webhook.supervision" -}}
sideEffects: NoneOnDryRun
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
{{ include "gcguard.clientConfig" (list . "/supervise") }}
{{- end }}

{{- /* (list $ GROUPS): a supervised requester's write that may lift a rule. */ -}}
{{- define "gcguard.webhook.waysRound" -}}
{{ include "gcguard.webhook.supervision" (first .) }}
rules:
  {{- include "gcguard.rules" (concat . (list "CREATE" "*")) | trim | nindent 2 }}
  {{- include "gcguard.rules.metadataUpdates" . | trim | nindent 2 }}
matchConditions:
  - name: way-round
    expression: |-
      {{- include "gcguard.condition.wayRound" (first .) | nindent 6 }}
{{- end }}

{{- include "gcguard.guardrails.validate" . }}
{{- $closed := ternary "Fail" "Ignore" (eq .Values.policy.mode "enforce") }}
{{- $lasting := dict "key" "gcguard.dev/ephemeral" "operator" "NotIn" "values" (list "true") }}
{{- $allGroups := list "*" | toJson }}
{{- $closedGroups := include "gcguard.failClosedGroups" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "gcguard.registration.metadata" . | nindent 2 }}
webhooks:
  - name: critical.gcguard.dev
    failurePolicy: {{ $closed }}
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      {{- include "gcguard.rules" (list . $closedGroups "DELETE" "*") | trim | nindent 6 }}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: critical
        expression: |-
          {{- include "gcguard.condition.critical" . | nindent 10 }}

  - name: ordinary.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      {{- include "gcguard.rules" (list . $allGroups "DELETE" "*") | trim | nindent 6 }}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: ordinary
        expression: |-
          {{- include "gcguard.condition.ordinary" . | nindent 10 }}

  - name: ephemeral.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      {{- include "gcguard.rules.namespacedDeletes" (list . $allGroups) | trim | nindent 6 }}
    namespaceSelector:
      matchLabels:
        gcguard.dev/ephemeral: "true"
    matchConditions:
      - name: ephemeral
        expression: |-
          {{- include "gcguard.condition.ephemeral" . | nindent 10 }}

  - name: critical-update.gcguard.dev
    failurePolicy: {{ $closed }}
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      {{- include "gcguard.rules" (list . $closedGroups "UPDATE" "*") | trim | nindent 6 }}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: critical-update
        expression: |-
          {{- include "gcguard.condition.criticalUpdate" . | nindent 10 }}

  - name: ordinary-update.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      {{- include "gcguard.rules" (list . $allGroups "UPDATE" "*") | trim | nindent 6 }}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: ordinary-update
        expression: |-
          {{- include "gcguard.condition.ordinaryUpdate" . | nindent 10 }}

  {{- if and (dig "helm" true .Values.policy.tools) (include "gcguard.anyRuleIsOn" (list . "unsafe-release" "delete-budget")) }}

  # The write with which Helm begins an upgrade, a rollback or an uninstall.
  - name: releases.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps{{ if .Values.policy.readSecrets }}, secrets{{ end }}]
        scope: Namespaced
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    objectSelector:
      matchLabels: {owner: helm}
      matchExpressions: [{key: status, operator: In, values: [pending-upgrade, pending-rollback, uninstalling]}]
    matchConditions:
      - name: begins
        expression: |-
          request.operation == 'CREATE' || !has(oldObject.metadata.labels) || !('status' in oldObject.metadata.labels) ||
          !(oldObject.metadata.labels.status in ['pending-upgrade', 'pending-rollback', 'uninstalling'])
  {{- end }}

  {{- if include "gcguard.hasUndo" . }}

  # A volume is kept only if a replica hears of its claim's delete. So that delete waits, in every mode.
  - name: claims.gcguard.dev
    failurePolicy: Fail
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - {operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], scope: Namespaced}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: to-be-kept
        expression: |-
          {{- include "gcguard.condition.claims" . | nindent 10 }}
  {{- end }}

  {{- if and (include "gcguard.hasUndo" .) (include "gcguard.coversCore" (list . $allGroups "persistentvolumes")) }}

  # Setting Retain on a kept volume changes no field, and so shows nowhere else.
  - name: kept.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [persistentvolumes], scope: Cluster}
    objectSelector:
      matchLabels: {gcguard.dev/kept: "true"}
    matchConditions:
      - name: stays-kept
        expression: |-
          [object, oldObject].all(it, it.spec.persistentVolumeReclaimPolicy == 'Retain' && has(it.spec.claimRef)) &&
          object.spec.claimRef == oldObject.spec.claimRef
  {{- end }}

  {{- if and (include "gcguard.hasUndo" .) (include "gcguard.coversCore" (list . $allGroups "secrets")) }}

  # Undo saves the old value of a Secret's key. No rule runs on this route, and it never refuses.
  - name: secrets.gcguard.dev
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    {{- include "gcguard.clientConfig" (list . "/save") | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets], scope: Namespaced}
    namespaceSelector:
      matchExpressions: [{{ toJson $lasting }}]
    matchConditions:
      - name: loses-a-value
        expression: |-
          {{- include "gcguard.condition.overwrite" . | nindent 10 }}
  {{- end }}

  {{- if and (dig "argocd" true .Values.policy.tools) (include "gcguard.anyRuleDenies" (list . "mass-teardown" "delete-budget")) }}

  # The write that ends an ApplicationSet's pass. Up to Argo CD 3.4, only its failure makes the set try a delete again.
  - name: retry.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applicationsets/status], scope: Namespaced}
    matchConditions:
      - name: end-of-pass
        expression: |-
          request.userInfo.username.endsWith('applicationset-controller') &&
          has(object.status) && has(oldObject.status) && ['conditions', 'applicationStatus'].all(key,
            key in object.status ? key in oldObject.status && object.status[key] == oldObject.status[key] : !(key in oldObject.status))
  {{- end }}

  {{- if and (dig "flux" true .Values.policy.tools) (eq $closed "Fail") }}

  # The write with which Flux before 1.9 forgets what it has failed to prune.
  - name: inventory.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [kustomize.toolkit.fluxcd.io], apiVersions: ["*"], resources: [kustomizations/status], scope: Namespaced}
    matchConditions:
      - name: after-a-failed-prune
        expression: |-
          has(object.status) && has(object.status.conditions) &&
          object.status.conditions.exists(it, has(it.reason) && it.reason == 'PruneFailed') &&
          has(oldObject.status) && has(oldObject.status.inventory) &&
          (!has(object.status.inventory) || object.status.inventory != oldObject.status.inventory)
  {{- end }}

  {{- if include "gcguard.anyRuleIsOn" (list . "protected" "data-loss") }}

  # A StatefulSet's scale-down, which can take claims with it. A Scale does not say whether it does.
  - name: scale.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook" . | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, statefulsets/scale], scope: Namespaced}
    matchConditions:
      - name: scales-down
        expression: |-
          has(oldObject.spec) && has(oldObject.spec.replicas) &&
          ((has(object.spec) && has(object.spec.replicas) ? object.spec.replicas : 0) < oldObject.spec.replicas ||
          (has(object.spec.ordinals) ? !has(oldObject.spec.ordinals) || object.spec.ordinals != oldObject.spec.ordinals :
          has(oldObject.spec.ordinals))) &&
          (request.kind.kind == 'Scale' || has(object.spec.persistentVolumeClaimRetentionPolicy) &&
          object.spec.persistentVolumeClaimRetentionPolicy.whenScaled == 'Delete')
  {{- end }}

  - name: signature.gcguard.dev
    failurePolicy: {{ $closed }}
    {{- include "gcguard.webhook.forgeries" (list . $closedGroups) | nindent 4 }}
  {{- if ne $closedGroups $allGroups }}

  - name: other-signature.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook.forgeries" (list . $allGroups) | nindent 4 }}
  {{- end }}

  {{- if or (include "gcguard.supervisedUsers" . | fromJsonArray) (dig "supervised" "groups" list .Values.policy) }}

  - name: supervised.gcguard.dev
    failurePolicy: {{ $closed }}
    {{- include "gcguard.webhook.waysRound" (list . $closedGroups) | nindent 4 }}
  {{- if ne $closedGroups $allGroups }}

  - name: other-supervised.gcguard.dev
    failurePolicy: Ignore
    {{- include "gcguard.webhook.waysRound" (list . $allGroups) | nindent 4 }}
  {{- end }}

  - name: supervised-state.gcguard.dev
    failurePolicy: {{ $closed }}
    {{- include "gcguard.webhook.supervision" . | nindent 4 }}
    rules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    matchConditions:
      - name: holds-pause-or-undo
        expression: |-
          {{- include "gcguard.condition.ownState" . | nindent 10 }}
  {{- end }}

  # The create by which a team asks about its own namespace. It is a dry run unless it is to change something.
  - name: inquiry.gcguard.dev
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    {{- include "gcguard.clientConfig" (list . "/inquire") | nindent 4 }}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps], scope: Namespaced}
    objectSelector:
      matchLabels: {gcguard.dev/inquiry: "true"}
    matchConditions:
      - name: asks
        expression: has(request.dryRun) && request.dryRun || has(request.name) && request.name.startsWith('gcguard-request-')

  {{- range $i, $guardrail := include "gcguard.guardrails" . | fromJsonArray }}
  {{- if and (include "gcguard.requirements" .namespaceSelector | fromJsonArray) (not .during) (eq $closed "Fail") }}

  - name: guardrail-{{ $i }}.gcguard.dev
    failurePolicy: Fail
    {{- include "gcguard.webhook" $ | nindent 4 }}
    rules:
      {{- include "gcguard.rules.namespacedDeletes" (list $ $closedGroups) | trim | nindent 6 }}
    namespaceSelector:
      {{- with .namespaceSelector.matchLabels }}
      matchLabels: {{ toJson . }}
      {{- end }}
      matchExpressions: {{ append (.namespaceSelector.matchExpressions | default list) $lasting | toJson }}
    {{- with include "gcguard.guardrail.objectSelector" . | fromJsonArray }}
    objectSelector:
      matchExpressions: {{ toJson . }}
    {{- end }}
    matchConditions:
      - name: guardrail
        expression: |-
          {{- include "gcguard.condition.guardrail" (dict "Values" $.Values "Release" $.Release "guardrail" .) | nindent 10 }}
  {{- end }}
  {{- end }}
