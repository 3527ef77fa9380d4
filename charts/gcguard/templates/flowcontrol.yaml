{{- /* `helm upgrade --reuse-values` from a release that had no such key brings no defaults for it. */}}
{{- $values := .Values.flowControl | default dict }}
{{- if dig "enabled" true $values }}
{{- $name := include "gcguard.fullname" . }}
---
# A delete keeps its seat in the API server while it waits for the webhook. In the level that other ServiceAccounts
# share, gcguard's reads would queue behind the very deletes that wait for them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "gcguard.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ dig "shares" 20 $values | int }}
    # Lent seats come back only every 10 s, and a burst is over by then.
    lendablePercent: 0
    limitResponse:
      type: Queue
      # One requester needs no fairness, only room for what all its replicas have in flight.
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 1000}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels:
    {{- include "gcguard.labels" . | nindent 4 }}
spec:
  matchingPrecedence: {{ dig "precedence" 850 $values | int }}
  priorityLevelConfiguration:
    name: {{ $name }}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ include "gcguard.serviceAccount" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}
{{- end }}
