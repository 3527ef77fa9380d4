{{- if include "gcguard.signs" . }}
# Writes the requester's name on an override as it is set. It changes nothing else, and refuses nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "gcguard.registration.metadata" . | nindent 2 }}
webhooks:
  - name: sign.gcguard.dev
    failurePolicy: Ignore
    sideEffects: None
    # An override is what people set when no replica answers.
    timeoutSeconds: {{ max 2 (div .Values.webhook.timeoutSeconds 3) }}
    {{- include "gcguard.clientConfig" (list . "/sign") | nindent 4 }}
    rules:
      {{- include "gcguard.rules" (list . (list "*" | toJson) "UPDATE" "*") | trim | nindent 6 }}
    matchConditions:
      - name: changes-an-override
        expression: |-
          {{- include "gcguard.condition.sign" . | nindent 10 }}
{{- end }}
