# A copy of an AuditRecord in the namespace that it is about, for the team there. auditrecords.yaml describes the fields.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localauditrecords.gcguard.dev
  labels:
    app.kubernetes.io/name: gcguard
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: gcguard.dev
  scope: Namespaced
  names:
    kind: LocalAuditRecord
    plural: localauditrecords
    singular: localauditrecord
    shortNames: [gclocal]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Last, type: date, jsonPath: .lastTime}
        - {name: Count, type: integer, jsonPath: .count}
        - {name: Verdict, type: string, jsonPath: .finding.verdict}
        - {name: Kind, type: string, jsonPath: .finding.object.kind}
        - {name: Object, type: string, jsonPath: .finding.object.name}
        - {name: Requester, type: string, jsonPath: .finding.user.name}
        - {name: Message, type: string, jsonPath: .finding.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: A finding of gcguard in this namespace, with all its repeats. Its name starts with the rule.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          required: [count, firstTime, lastTime, finding]
          properties:
            count: {type: integer, format: int64, minimum: 1}
            firstTime: {type: string, format: date-time}
            lastTime: {type: string, format: date-time}
            finding: {type: object, x-kubernetes-preserve-unknown-fields: true}
