about: The declared owner, on deletes and on updates.
shared:
  - &handover {metadata: {annotations: {gcguard.dev/owner: shop/prod/new}}}
  - &controlled {metadata: {ownerReferences: [{kind: Deployment, name: web, uid: "1", controller: true}]}}
state:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: data
      namespace: shop
      annotations: {gcguard.dev/owner: shop/prod/data}
      managedFields: [{manager: first, operation: Apply, fieldsV1: {"f:metadata": {"f:annotations": {"f:gcguard.dev/owner": {}}}}}]
cases:
  - {about: Someone else deletes it, delete: &data ConfigMap/data, expect: deny owner-mismatch, says: [gcguard.dev/deleting-as=shop/prod/data]}
  - {about: The owner is a user, patch: {*data : {metadata: {annotations: {gcguard.dev/owner: alice}}}}, delete: *data, expect: allow}
  - {about: A user bound by prefix, policy: &bound {owners: [{users: [alice], owns: [shop/prod/*]}]}, delete: *data, expect: allow}
  - {about: A user bound to another stack, policy: {owners: [{users: [alice], owns: [shop/dev/*]}]}, delete: *data, expect: deny owner-mismatch}
  - {about: Another user's binding, policy: *bound, as: bob, delete: *data, expect: deny owner-mismatch}
  - {about: A bound ServiceAccount, policy: {owners: [{serviceAccounts: [ci/pulumi], owns: [shop/prod/data]}]}, as: ci/pulumi, delete: *data, expect: allow}
  - {about: A bound group, policy: {owners: [{groups: [ops], owns: ["*"]}]}, request: {userInfo: {groups: [ops]}}, delete: *data, expect: allow}
  - {about: The tool says that it is the owner, patch: {*data : {metadata: {annotations: {gcguard.dev/deleting-as: shop/prod/data}}}}, delete: *data, expect: allow}
  - about: The tool says that it is someone else, which no binding mends
    patch: {*data : {metadata: {annotations: {gcguard.dev/deleting-as: shop/prod/old}}}}
    policy: *bound
    delete: *data
    expect: deny owner-mismatch
  - {about: An object with a controller inherits the annotation, patch: {*data : *controlled}, delete: *data, expect: allow}

  - {about: Another manager changes the owner, update: *data, with: *handover, request: &second {options: {fieldManager: second}}, expect: deny takeover, says: [field manager second, gcguard.dev/allow-update=REASON]}
  - {about: A Pulumi resource does, update: *data, with: *handover, request: {options: {fieldManager: pulumi-kubernetes-0000000b}}, expect: deny takeover, says: [another Pulumi resource]}
  - about: A manager that has only set other annotations does
    patch: {*data : {metadata: {managedFields: [{manager: second, operation: Apply, fieldsV1: {"f:metadata": {"f:annotations": {"f:note": {}}}}}]}}}
    update: *data
    with: *handover
    request: *second
    expect: deny takeover
  - {about: Another manager removes the owner, update: *data, with: {metadata: {annotations: null}}, request: *second, expect: deny takeover}
  - {about: The manager that set it changes it, update: *data, with: *handover, request: {options: {fieldManager: first}}, expect: allow}
  - {about: No manager is named, update: *data, with: *handover, expect: warn takeover}
  - {about: Another manager changes something else, update: *data, with: {data: {a: b}}, request: *second, expect: allow}
  - {about: The first owner is declared, patch: {*data : {metadata: {annotations: null}}}, update: *data, with: *handover, request: *second, expect: allow}
  - {about: A controller passes a change on, patch: {*data : *controlled}, update: *data, with: *handover, request: *second, expect: allow}
  - about: An override on the old object
    patch: {*data : {metadata: {annotations: {gcguard.dev/allow-update: handover}}}}
    update: *data
    with: {metadata: {annotations: null}}
    request: *second
    expect: override takeover
  - about: An override that comes with the update
    update: *data
    with: {metadata: {annotations: {gcguard.dev/owner: me, gcguard.dev/allow-update: handover}}}
    request: *second
    expect: deny takeover
