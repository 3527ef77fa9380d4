about: The protect label, overrides, modes, and what no rule stands in the way of.
at: "2026-03-01T12:00:00Z"
shared:
  - &protect {metadata: {labels: {gcguard.dev/protect: "true"}}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, labels: {gcguard.dev/protect: "true"}}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: shop}}
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: web, namespace: shop}
    status: {inventory: {entries: [{id: shop_db_apps_StatefulSet}, {id: shop_migrate_batch_Job}]}}
cases:
  - {about: The protect label, delete: &data ConfigMap/data, expect: deny protected, says: [gcguard.dev/protect-]}
  - {about: The label set to false, patch: {*data : {metadata: {labels: {gcguard.dev/protect: "false"}}}}, delete: *data, expect: allow}
  - {about: Endpoints inherit it, patch: {*data : {kind: Endpoints}}, delete: Endpoints/data, expect: allow}
  - {about: EndpointSlices inherit it, patch: {*data : {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice}}, delete: EndpointSlice/data, expect: allow}
  - {about: Pods are never intercepted, patch: {*data : {kind: Pod}}, delete: Pod/data, expect: allow}
  - {about: Nor are Leases, patch: {*data : {apiVersion: coordination.k8s.io/v1, kind: Lease}}, delete: Lease/data, expect: allow}
  - {about: It is already terminating, patch: {*data : {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}, delete: *data, expect: allow}
  - {about: The namespace controller, as: kube-system/namespace-controller, delete: *data, expect: allow}
  - {about: The garbage collector and a protected object, as: &gc kube-system/generic-garbage-collector, delete: *data, expect: deny protected}
  - {about: The garbage collector and a tracked object, as: *gc, delete: &db StatefulSet/db, expect: allow}
  - {about: The controller manager as itself, as: "system:kube-controller-manager", delete: *db, expect: allow}
  - {about: An add-on in kube-system, as: kube-system/some-addon, delete: *db, expect: deny tracked-object}
  - {about: A namesake of the garbage collector, as: shop/generic-garbage-collector, delete: *db, expect: deny tracked-object}
  - {about: A tracked Job, delete: Job/migrate, expect: allow}
  - {about: A StatefulSet that orphans its pods, request: {options: {propagationPolicy: Orphan}}, delete: *db, expect: allow}
  - {about: A StatefulSet that takes its pods, request: {options: {propagationPolicy: Foreground}}, delete: *db, expect: deny tracked-object}
  - about: Table order settles a tie
    patch: {*db : *protect}
    delete: *db
    expect: deny protected
    twin: {about: It has neither the label nor an owner, patch: {Kustomization/web: null}}
  - about: The most severe finding wins
    patch: {*db : *protect}
    policy: {rules: {protected: warn}}
    delete: *db
    expect: deny tracked-object
    twin: {about: No owner wants it, patch: {*db : *protect, Kustomization/web: null}, expect: warn protected}

  - {about: An override, patch: {*data : {metadata: {annotations: &why {gcguard.dev/allow-delete: moved}}}}, delete: *data, expect: override protected}
  - {about: An override with time left, patch: {*data : {metadata: {annotations: {<<: *why, gcguard.dev/allow-until: "2026-03-01T13:00:01+01:00"}}}}, delete: *data, expect: override protected}
  - about: An override that has just ended
    patch: {*data : {metadata: {annotations: {<<: *why, gcguard.dev/allow-until: "2026-03-01T12:00:00Z"}}}}
    delete: *data
    expect: deny protected
    says: [has expired]
  - about: A malformed time voids it, and the remedy clears that time
    patch: {*db : {metadata: {annotations: {<<: *why, gcguard.dev/allow-until: tomorrow}}}}
    delete: *db
    expect: deny tracked-object
    says: [is void, gcguard.dev/allow-until-]
    twin: {about: The time is cleared, patch: {*db : {metadata: {annotations: *why}}}, expect: override tracked-object}
  - {about: An override with no reason, patch: {*data : {metadata: {annotations: {gcguard.dev/allow-delete: " "}}}}, delete: *data, expect: deny protected}
  - {about: The override for updates, patch: {*data : {metadata: {annotations: {gcguard.dev/allow-update: moved}}}}, delete: *data, expect: deny protected}
  - {about: An override that nothing needed is audited too, patch: {Job/migrate: {metadata: {annotations: *why}}}, delete: Job/migrate, expect: override override}

  - {about: Warn mode, policy: {mode: warn}, delete: *data, expect: warn protected}
  - {about: Audit mode, policy: {mode: audit, rules: {protected: deny}}, delete: *data, expect: audit protected}
  - {about: A rule set to audit, policy: {rules: {protected: audit}}, delete: *data, expect: audit protected}
  - {about: A disabled rule, policy: {rules: {protected: disabled}}, delete: *data, expect: allow}
  - about: A hostile name stays text
    patch: {*data : {metadata: {name: "a`id`\e[2J\n; rm"}}}
    delete: "ConfigMap/a`id`\e[2J\n; rm"
    expect: deny protected
    says: ['a\u{60}id\u{60}\u{1b}[2J\u{a}; rm', "$'configmap/a\\x60id\\x60\\x1b\\x5b2J\\x0a\\x3b\\x20rm'"]
    twin: {about: It has no label, patch: {*data : {metadata: {name: "a`id`\e[2J\n; rm", labels: null}}}}
