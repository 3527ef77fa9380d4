about: Helm begins to uninstall a release that has a protected object.
shared:
  - &marks {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
  - &keys {apiVersion: v1, kind: ConfigMap, metadata: {name: keys}}
  - &uninstall {metadata: {labels: {status: uninstalling}}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: keys, namespace: shop, annotations: *marks, labels: {gcguard.dev/protect: "true"}}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: web.v1, namespace: shop, labels: {owner: helm, name: web, version: "1", status: deployed}}
    data: {release: {manifest: [*keys]}}
cases:
  - {about: An uninstall, update: Secret/web.v1, with: *uninstall, expect: deny unsafe-release, says: [uninstall of Helm release shop/web, protected]}
  - {about: The policy has it warn, policy: {rules: {unsafe-release: warn}}, update: Secret/web.v1, with: *uninstall, expect: warn unsafe-release}
  - {about: Nothing is protected, patch: {ConfigMap/keys: {metadata: {labels: null}}}, update: Secret/web.v1, with: *uninstall, expect: allow}
  - {about: The object is gone already, patch: {ConfigMap/keys: null}, update: Secret/web.v1, with: *uninstall, expect: allow}
  - {about: Another write to the record, update: Secret/web.v1, with: {metadata: {labels: {status: superseded}}}, expect: allow}
  - about: The manifest has a keep mark
    patch: {Secret/web.v1: {data: {release: {manifest: [{apiVersion: v1, kind: ConfigMap, metadata: {name: keys, annotations: {helm.sh/resource-policy: keep}}}]}}}}
    update: Secret/web.v1
    with: *uninstall
    expect: allow
  - about: The rule that it speaks for only warns
    policy: {rules: {protected: warn}}
    update: Secret/web.v1
    with: *uninstall
    expect: allow
  - about: A record that cannot be decoded passes
    update: Secret/web.v1
    with: {metadata: {labels: {status: uninstalling}}, data: {release: bm90IGEgcmVsZWFzZQ==}}
    expect: allow
