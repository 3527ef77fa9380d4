about: Two Pulumi resources and one object.
shared:
  - &all {"f:data": {".": {}, "f:a": {}, "f:b": {}, "f:c": {}, "f:d": {}}}
  - &old {manager: pulumi-kubernetes-0000000a, operation: Apply, time: "2026-03-01T10:00:00Z", fieldsV1: *all}
  - &new {manager: pulumi-kubernetes-0000000b, operation: Apply, fieldsV1: *all}
  - &patch {<<: *new, fieldsV1: {"f:data": {".": {}, "f:z": {}}}}
  - &as-new {options: {fieldManager: pulumi-kubernetes-0000000b}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, managedFields: [*old]}}
cases:
  - {about: One resource deletes its object, delete: &data ConfigMap/data, expect: allow}
  - about: The delete after a rename
    patch: {*data : &renamed {metadata: {managedFields: [*new, *old]}}}
    delete: *data
    expect: deny contested-owner
    says: [pulumi state delete, "`gcguard explain configmap/data -n shop`"]
  - {about: A rename that kept half the fields, patch: {*data : {metadata: {managedFields: [*old, {<<: *new, fieldsV1: {"f:data": {"f:a": {}, "f:b": {}}}}]}}}, delete: *data, expect: deny contested-owner}
  - {about: A Patch that restates one value, patch: {*data : {metadata: {managedFields: [*old, {<<: *new, fieldsV1: {"f:data": {"f:a": {}}}}]}}}, delete: *data, expect: warn contested-owner}
  - about: A rename beside such a Patch
    patch: {*data : {metadata: {managedFields: [{<<: *new, manager: pulumi-kubernetes-0000000c, fieldsV1: {"f:data": {"f:a": {}}}}, *old, *new]}}}
    delete: *data
    expect: deny contested-owner
    says: [pulumi-kubernetes-0000000a and pulumi-kubernetes-0000000b]
  - {about: A Patch that adds a field, patch: {*data : {metadata: {managedFields: [*old, *patch]}}}, delete: *data, expect: allow}
  - {about: A second manager that is not Pulumi, patch: {*data : {metadata: {managedFields: [*old, {<<: *new, manager: pulumi-kubernetes-operator}]}}}, delete: *data, expect: allow}
  - {about: A second manager of the status, patch: {*data : {metadata: {managedFields: [*old, {<<: *new, subresource: status}]}}}, delete: *data, expect: allow}
  - {about: A second resource adopts it, update: *data, with: *renamed, request: *as-new, expect: warn takeover}
  - {about: The policy forbids that, policy: &strict {secondPulumiManager: deny}, update: *data, with: *renamed, request: *as-new, expect: deny takeover}
  - {about: A Patch is no adoption, policy: *strict, update: *data, with: {metadata: {managedFields: [*old, *patch]}}, request: *as-new, expect: allow}
  - {about: The first resource updates it, policy: *strict, update: *data, with: {data: {a: x}}, request: {options: {fieldManager: pulumi-kubernetes-0000000a}}, expect: allow}
  - {about: Pulumi adopts what kubectl made, policy: *strict, patch: {*data : {metadata: {managedFields: [{<<: *old, manager: kubectl}]}}}, update: *data, with: {metadata: {managedFields: [*new]}}, request: *as-new, expect: allow}

  - about: An upsert that only restates what a create by POST set, beside its many defaults
    patch:
      *data :
        metadata:
          managedFields:
            - &creator {manager: pulumi-kubernetes, operation: Update, fieldsV1: {"f:data": {"f:a": {}, "f:b": {}, "f:c": {}, "f:d": {}, "f:e": {}}}}
            - &two {<<: *new, fieldsV1: {"f:data": {"f:a": {}, "f:b": {}}}}
    delete: *data
    expect: deny contested-owner
  - {about: A Patch of that object that has changed something, patch: {*data : {metadata: {managedFields: [*creator, {<<: *two, time: "2026-03-01T10:00:00Z"}]}}}, delete: *data, expect: warn contested-owner}
  - {about: A Patch of that object that restates one value, patch: {*data : {metadata: {managedFields: [*creator, {<<: *new, fieldsV1: {"f:data": {"f:a": {}}}}]}}}, delete: *data, expect: warn contested-owner}
  - {about: A create by POST and an update at another version, patch: {*data : {metadata: {managedFields: [*creator, {<<: *creator, apiVersion: v2}]}}}, delete: *data, expect: allow}

  - {about: The preview of a rename, policy: *strict, update: *data, with: *renamed, request: &preview {<<: *as-new, dryRun: true}, expect: deny takeover}
  - about: The preview of a replacement that drops a key
    policy: *strict
    update: *data
    with: &fewer {metadata: {managedFields: [*old, *two]}}
    request: *preview
    expect: allow
  - {about: "The same write for real, which no replacement sends", policy: *strict, update: *data, with: *fewer, request: *as-new, expect: deny takeover}
  - {about: A rename that forces every field, policy: *strict, update: *data, with: {metadata: {managedFields: [*new]}}, request: *as-new, expect: deny takeover}
  - about: A Patch that forces half the fields
    policy: *strict
    update: *data
    with: {metadata: {managedFields: [{<<: *old, fieldsV1: {"f:data": {"f:c": {}, "f:d": {}}}}, *two]}}
    request: *as-new
    expect: allow
