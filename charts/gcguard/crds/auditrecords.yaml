# Helm installs this folder once, and never upgrades or removes it. So records outlive an uninstall, and the schema keeps
# the fields that a later release adds.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: auditrecords.gcguard.dev
  labels:
    app.kubernetes.io/name: gcguard
  annotations:
    # Argo CD treats this folder like any other.
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: gcguard.dev
  scope: Cluster
  names:
    kind: AuditRecord
    plural: auditrecords
    singular: auditrecord
    shortNames: [gcaudit]
    categories: [gcguard]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Last, type: date, jsonPath: .lastTime}
        - {name: Count, type: integer, jsonPath: .count}
        - {name: Verdict, type: string, jsonPath: .finding.verdict}
        - {name: Kind, type: string, jsonPath: .finding.object.kind}
        - {name: Namespace, type: string, jsonPath: .finding.object.namespace}
        - {name: Object, type: string, jsonPath: .finding.object.name}
        - {name: Requester, type: string, jsonPath: .finding.user.name}
        - {name: First, type: date, jsonPath: .firstTime, priority: 1}
        - {name: Operation, type: string, jsonPath: .finding.operation, priority: 1}
        - {name: Enforced, type: string, jsonPath: .finding.enforced, priority: 1}
        - {name: Message, type: string, jsonPath: .finding.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: A finding of gcguard on a delete or an update, with all its repeats. Its name starts with the rule.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          required: [count, firstTime, lastTime, finding]
          properties:
            count: {type: integer, format: int64, minimum: 1, description: How often all replicas together found it.}
            firstTime: {type: string, format: date-time}
            lastTime: {type: string, format: date-time, description: Expiry is measured from here.}
            finding:
              description: The audit line of the latest repeat.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [time, verdict, rule, operation, user, object, message]
              properties:
                time: {type: string, format: date-time}
                verdict: {type: string, description: "What was done: deny, warn, audit or override."}
                enforced: {type: string, description: What enforce mode does with no override.}
                rule: {type: string}
                operation: {type: string}
                message: {type: string}
                cluster: {type: string}
                overrideReason: {type: string}
                overrideBy: {type: string, description: "Who set the override, if the API server has vouched for that."}
                user:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {type: string}
                    groups: {type: array, items: {type: string}}
                object:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    group: {type: string}
                    kind: {type: string}
                    namespace: {type: string}
                    name: {type: string, description: "* where a storm's many objects share one record."}
                    uid: {type: string}
