about: A change freeze. The 27th of March 2026 is a Friday, and Berlin's clocks go forward on the Sunday after it.
at: "2026-03-27T15:00:00Z"
policy:
  guardrails:
    - {name: weekend, namespaces: [prod-*], timeZone: Europe/Berlin, during: [{from: "Fri 16:00", to: "Mon 08:00"}], message: ask on-call}
    - {name: year-end, kinds: [Secret], timeZone: Pacific/Auckland, during: [{from: 2026-12-20, to: 2027-01-03}]}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: prod-shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: prod-shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: scratch, namespace: dev}}
  - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: dev}}
cases:
  - about: In its first minute
    delete: ConfigMap/data
    expect: deny protected
    says: ["under the change freeze weekend, until Mon 08:00 (Europe/Berlin): ask on-call."]
  - {about: A second before, at: "2026-03-27T14:59:59Z", delete: ConfigMap/data, expect: allow}
  - {about: In its last minute by summer time, at: "2026-03-30T05:59:59Z", delete: ConfigMap/data, expect: deny protected}
  - {about: A second later, at: "2026-03-30T06:00:00Z", delete: ConfigMap/data, expect: allow}
  - {about: Elsewhere, delete: ConfigMap/scratch, expect: allow}
  - {about: The Namespace, delete: Namespace/prod-shop, expect: deny protected}
  - {about: The Namespace on a Wednesday, at: "2026-03-25T12:00:00Z", delete: Namespace/prod-shop, expect: allow}
  - about: The last of its dates counts whole
    at: "2027-01-03T10:59:59Z"
    delete: Secret/token
    expect: deny protected
    says: [until the end of 2027-01-03 (Pacific/Auckland)]
  - {about: After midnight there, at: "2027-01-03T11:00:00Z", delete: Secret/token, expect: allow}
