about: Kusion strips what it never set, and deletes an object under its old API version.
shared:
  - &first
    manager: kusion
    operation: Update
    apiVersion: example.com/v1
    time: "2026-03-01T10:00:00Z"
    fieldsV1: {"f:metadata": {"f:labels": {".": {}, "f:own": {}}, "f:finalizers": {'v:"example.com/own"': {}}}}
  - &kusion {options: {fieldManager: kusion}}
  - &strip {metadata: {labels: {injected: null}}}
  - &moved {metadata: {managedFields: [*first, {<<: *first, apiVersion: example.com/v2, time: "2026-03-01T11:00:00Z"}]}}
state:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: shop
      labels: {own: x, injected: x}
      annotations: {note: x, deployment.kubernetes.io/revision: "1"}
      finalizers: [example.com/own, example.com/other]
      ownerReferences: [{kind: Factory, name: main, uid: "1"}]
      managedFields: [*first]
cases:
  - {about: A label that a webhook added, update: &one Widget/one, with: *strip, request: *kusion, expect: deny foreign-metadata, says: [the label injected]}
  - {about: Its own label, update: *one, with: {metadata: {labels: {own: null}}}, request: *kusion, expect: allow}
  - {about: All annotations, update: *one, with: {metadata: {annotations: null}}, request: *kusion, expect: deny foreign-metadata, says: ["never set: the annotation note."]}
  - {about: An annotation that comes back, update: *one, with: {metadata: {annotations: {deployment.kubernetes.io/revision: null}}}, request: *kusion, expect: allow}
  - {about: Another's finalizer, update: *one, with: {metadata: {finalizers: [example.com/own]}}, request: *kusion, expect: deny foreign-metadata}
  - {about: Its own finalizer, update: *one, with: {metadata: {finalizers: [example.com/other]}}, request: *kusion, expect: allow}
  - {about: An owner reference, update: *one, with: {metadata: {ownerReferences: null}}, request: *kusion, expect: deny foreign-metadata, says: [Factory main]}
  - {about: A changed value, update: *one, with: {metadata: {labels: {injected: y}}}, request: *kusion, expect: allow}
  - {about: A manager that is not listed, update: *one, with: *strip, request: &label {options: {fieldManager: kubectl-label}}, expect: allow}
  - {about: A manager that the policy lists, policy: {foreignMetadata: {managers: [kubectl-label]}}, update: *one, with: *strip, request: *label, expect: deny foreign-metadata}
  - {about: Field tracking is off, patch: {*one : {metadata: {managedFields: null}}}, update: *one, with: *strip, request: *kusion, expect: allow}

  - {about: A delete under the old version, patch: {*one : *moved}, delete: *one, expect: deny contested-owner, says: [example.com/v2]}
  - {about: A delete under the new version, patch: {*one : *moved}, request: {requestKind: {group: example.com, version: v2, kind: Widget}}, delete: *one, expect: allow}
  - {about: Both writes in one second, patch: {*one : {metadata: {managedFields: [{<<: *first, apiVersion: example.com/v2beta1}, *first]}}}, delete: *one, expect: deny contested-owner}
  - {about: kubectl prefers a version that Kusion never used, request: {requestKind: {group: example.com, version: v2, kind: Widget}}, delete: *one, expect: allow}
  - about: Both writes in one second, and a delete under the beta
    patch: {*one : &graduated {metadata: {managedFields: [*first, {<<: *first, apiVersion: example.com/v1beta1}]}}}
    request: {requestKind: {group: example.com, version: v1beta1, kind: Widget}}
    delete: *one
    expect: deny contested-owner
  - {about: The same under the stable version, patch: {*one : *graduated}, delete: *one, expect: allow}
  - about: Another manager wrote the newer version
    patch: {*one : {metadata: {managedFields: [*first, {<<: *first, manager: operator, apiVersion: example.com/v2, time: "2026-03-01T11:00:00Z"}]}}}
    delete: *one
    expect: allow
