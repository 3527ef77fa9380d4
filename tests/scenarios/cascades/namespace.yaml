about: What a Namespace would take with it.
shared:
  - &kind {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &busy {status: {conditions: [{type: Reconciling, status: "True", reason: Progressing}]}}
  - &inside {metadata: {namespace: shop}}
  - &protect {metadata: {labels: {gcguard.dev/protect: "true"}}}
  - &ephemeral {metadata: {labels: {gcguard.dev/ephemeral: "true"}}}
  - &platform {<<: *kind, metadata: {name: platform, namespace: flux-system}, status: {inventory: {entries: [{id: _shop__Namespace}]}}}
  - &with-namespace {inventory: {entries: [{id: shop_data__ConfigMap}, {id: _shop__Namespace}]}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop}}
  - {<<: *kind, metadata: {name: web, namespace: flux-system}, status: {inventory: {entries: [{id: shop_data__ConfigMap}]}}}
cases:
  - about: Objects of an owner that lives elsewhere
    delete: &shop Namespace/shop
    request: {namespace: shop}
    expect: deny namespace-in-use
    says: ["1 object with it: ConfigMap shop/data (wanted by Flux Kustomization flux-system/web)"]
    twin: {about: The owner lives inside, patch: {Kustomization/web: *inside}}
  - about: Each owner is named once
    add:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: more, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}}
      - {<<: *kind, metadata: {name: api, namespace: flux-system}, status: {inventory: {entries: [{id: shop_more__ConfigMap}, {id: shop_key__Secret}]}}}
    delete: *shop
    expect: deny namespace-in-use
    owners: [web wanted, api wanted]
  - {about: Objects of no owner, patch: {&web Kustomization/web : null}, delete: *shop, expect: allow}
  - {about: Objects that are listed but do not exist, patch: {&data ConfigMap/data : null}, delete: *shop, expect: allow}
  - {about: Objects that are stuck on a finalizer, patch: {*data : *gone}, delete: *shop, expect: allow}
  - {about: Objects of an owner that is leaving, patch: {*web : *gone}, delete: *shop, expect: allow}
  - {about: A preview namespace with its own owner inside, patch: {*web : *inside}, delete: *shop, expect: allow}
  - {about: A preview namespace that its own owner lists, patch: {*web : {<<: *inside, status: *with-namespace}}, delete: *shop, expect: allow}
  - about: The home of an owner that lists it, and objects elsewhere too
    patch: {*web : {<<: *inside, status: {inventory: {entries: [{id: _shop__Namespace}, {id: other_data__ConfigMap}]}}}}
    delete: *shop
    expect: deny tracked-object
  - about: Another owner prunes it from under the owner inside
    add: [*platform]
    patch: {*web : *inside, Kustomization/platform: *busy}
    as: &flux flux-system/kustomize-controller
    delete: *shop
    expect: deny namespace-in-use
    says: [kustomize.toolkit.fluxcd.io/prune=disabled]
  - about: The owner inside drops it, and still wants what is in it
    add:
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: app, namespace: shop}
        spec: {destination: {name: in-cluster}}
        status: {resources: [{kind: Namespace, name: shop, requiresPruning: true}, {kind: ConfigMap, namespace: shop, name: data, status: Synced}]}
    patch: {*web : null}
    delete: *shop
    expect: deny namespace-in-use
    owners: [app dropping, app wanted]
  - {about: An owner that is only reconciling did not send this, patch: {*web : *busy}, as: *flux, delete: *shop, expect: deny namespace-in-use}
  - about: An owner prunes it together with its own objects
    patch: {*web : {status: {<<: *with-namespace, conditions: [{type: Reconciling, status: "True", reason: Progressing}]}}}
    as: *flux
    delete: *shop
    expect: allow
  - about: The precondition on every Namespace review does not make kpt unsure of what is inside
    add: [{apiVersion: kpt.dev/v1alpha1, kind: ResourceGroup, metadata: {name: pkg, namespace: kpt, labels: {cli-utils.sigs.k8s.io/inventory-id: x}}, spec: {resources: [{kind: ConfigMap, namespace: shop, name: data}]}}]
    patch: {*web : null, *data : {metadata: {annotations: {config.k8s.io/owning-inventory: x}}}}
    request: {options: {preconditions: {uid: "1"}}}
    delete: *shop
    expect: deny namespace-in-use
    twin: {about: What kpt lists has gone, patch: {*web : null, *data : null}}
  - {about: A protected object, patch: {*web : null, *data : *protect}, delete: *shop, expect: deny namespace-in-use, says: [(protected)]}
  - {about: An exempt requester, policy: &exempt {exemptions: [{users: [alice]}]}, delete: *shop, expect: allow}
  - {about: An exempt requester and a protected object, policy: *exempt, patch: {*data : *protect}, delete: *shop, expect: deny namespace-in-use}
  - {about: An exemption from this rule alone, policy: {exemptions: [{users: [alice], rules: [namespace-in-use]}]}, patch: {*data : *protect}, delete: *shop, expect: deny namespace-in-use}
  - {about: An exemption from protected too, policy: {exemptions: [{users: [alice], rules: [namespace-in-use, protected]}]}, patch: {*data : *protect}, delete: *shop, expect: allow}
  - {about: An object under a guardrail, patch: {*web : null}, policy: &rail {guardrails: [{name: maps, kinds: [ConfigMap]}]}, delete: *shop, expect: deny namespace-in-use}
  - about: An override on the Namespace does not lift a guardrail inside
    patch: {*web : null, *shop : &override {metadata: {annotations: {gcguard.dev/allow-delete: closing}}}}
    policy: *rail
    delete: *shop
    expect: deny namespace-in-use
    twin: {about: The guarded object has been deleted first, patch: {*web : null, *shop : *override, *data : null}, expect: override override}
  - about: A guardrail that selects by the namespace's labels
    patch: {*web : null, *shop : {metadata: {labels: {tier: prod}}}}
    policy: &by-label {guardrails: [{name: prod, kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: prod}}}]}
    delete: *data
    expect: deny protected
  - {about: The same in another namespace, patch: {*web : null}, policy: *by-label, delete: *data, expect: allow}
  - {about: An override does not lift a guardrail, patch: {*web : null, *data : *override}, policy: *rail, delete: *data, expect: deny protected}
  - about: But an administrator's does
    patch: {*web : null, *data : *override}
    policy: *rail
    request: {userInfo: {groups: ["system:masters"]}}
    delete: *data
    expect: override protected
  - {about: An override, patch: {*shop : *override}, delete: *shop, expect: override namespace-in-use}
  - {about: Endpoints that inherited the protect label, patch: {*web : null, *data : {<<: *protect, kind: Endpoints}}, delete: *shop, expect: allow}
  - {about: An ephemeral namespace, patch: {*shop : *ephemeral}, delete: *shop, expect: allow}
  - {about: An ephemeral namespace with a protected object, patch: {*shop : *ephemeral, *data : *protect}, delete: *shop, expect: deny protected}
  - {about: A tracked object in an ephemeral namespace, patch: {*shop : *ephemeral}, delete: *data, expect: allow}
  - {about: A protected object in an ephemeral namespace, patch: {*shop : *ephemeral, *data : *protect}, delete: *data, expect: deny protected}
  - {about: A protected object in a terminating namespace, patch: {*shop : *gone, *data : *protect}, delete: *data, expect: allow}
  - about: An unreadable owner elsewhere that the contents name
    patch:
      *web : {status: &corrupt {inventory: {entries: [{id: nonsense}]}}}
      *data : {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}
    delete: *shop
    expect: deny no-evidence
  - about: An unreadable owner inside
    patch:
      *web : {<<: *inside, status: *corrupt}
      *data : {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: web, kustomize.toolkit.fluxcd.io/namespace: shop}}}
    delete: *shop
    expect: allow
  - {about: An unreadable owner that has nothing here, patch: {*web : {status: *corrupt}}, delete: *shop, expect: allow}
  - {about: The garbage collector, as: &gc kube-system/generic-garbage-collector, delete: *shop, expect: allow}
  - {about: The garbage collector and a protected object, patch: {*data : *protect}, as: *gc, delete: *shop, expect: deny protected}
