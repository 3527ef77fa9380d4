about: For a supervised requester, only another person's override counts.
at: "2026-03-01T12:00:00Z"
policy: {supervised: {users: [agent]}}
shared:
  - &helm {meta.helm.sh/release-name: cart, meta.helm.sh/release-namespace: shop}
  - &unsigned {metadata: {annotations: {gcguard.dev/allow-delete: INC-7}}}
  - &by-alice {metadata: {annotations: {gcguard.dev/allow-delete: INC-7, gcguard.dev/allowed-by: alice}, labels: {gcguard.dev/allow-seal: "1.db310ec86c764f286eaa"}}}
  - &by-agent {metadata: {annotations: {gcguard.dev/allow-delete: INC-7, gcguard.dev/allowed-by: agent}, labels: {gcguard.dev/allow-seal: "1.bb9eb45874922be7bc5b"}}}
  - &going {deletionTimestamp: "2026-03-01T11:59:00Z"}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: shop, uid: u1, labels: {gcguard.dev/protect: "true"}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: cart, annotations: *helm}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: cache, namespace: cart}, status: {readyReplicas: 1}}
  - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: cart, namespace: shop, uid: u1}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: cart.v1, namespace: shop, labels: {owner: helm, name: cart, version: "1", status: deployed}}
    data: {release: {manifest: [{apiVersion: v1, kind: Namespace, metadata: {name: cart}}]}}
cases:
  - {about: A person has said yes, patch: {&kept ConfigMap/kept: *by-alice}, as: agent, delete: *kept, expect: override protected}
  - {about: Nobody has, as: agent, delete: *kept, expect: deny protected, says: ["deleted. You are supervised, so stop here and ask a person."]}
  - {about: It has itself, patch: {*kept : *by-agent}, as: agent, delete: *kept, expect: deny protected, says: [you set it]}
  - {about: The override came with the manifest, patch: {*kept : *unsigned}, as: agent, delete: *kept, expect: deny protected, says: [not known who set it]}
  - {about: That one counts for others, patch: {*kept : *unsigned}, delete: *kept, expect: override protected}
  - {about: The agent's counts for nobody, patch: {*kept : *by-agent}, delete: *kept, expect: deny protected, says: ["agent set it, who is supervised"]}

  - about: A controller would carry out the change, on an override that nobody has signed
    patch: {&cart HelmRelease/cart: *unsigned}
    as: agent
    delete: *cart
    expect: deny unsafe-release
    twin: {about: A person has signed it, patch: {*cart : *by-alice}, expect: override override}
  - about: A finalizer carries out the agent's override
    patch: {*cart : {metadata: {<<: *going, annotations: {gcguard.dev/allow-delete: INC-7, gcguard.dev/allowed-by: agent}, labels: {gcguard.dev/allow-seal: "1.bb9eb45874922be7bc5b"}}}}
    as: flux-system/helm-controller
    delete: Namespace/cart
    expect: deny workload-loss
    twin:
      about: It is a person's
      patch: {*cart : {metadata: {<<: *going, annotations: {gcguard.dev/allow-delete: INC-7, gcguard.dev/allowed-by: alice}, labels: {gcguard.dev/allow-seal: "1.db310ec86c764f286eaa"}}}}
      expect: override workload-loss
