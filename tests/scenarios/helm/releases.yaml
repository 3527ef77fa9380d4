about: The claims of Helm releases.
at: "2026-03-01T12:00:00Z"
shared:
  - &doc {apiVersion: v1, kind: ConfigMap, metadata: {name: data}}
  - &marks {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
  - &labels {owner: helm, name: web, version: "1", status: deployed}
  - &secret {apiVersion: v1, kind: Secret, type: helm.sh/release.v1}
  - &upgrade
    <<: *secret
    metadata: {name: web.v2, namespace: shop, labels: {<<: *labels, version: "2", status: pending-upgrade}}
    data: {release: {info: {first_deployed: "2026-01-01T00:00:00Z"}, manifest: []}}
  - &adopter
    <<: *secret
    metadata: {name: new.v1, namespace: shop, labels: {<<: *labels, name: new}}
    data: {release: {info: {first_deployed: "2026-02-01T00:00:00Z"}, manifest: [*doc]}}
  - &adopted {metadata: {annotations: {meta.helm.sh/release-name: new}}}
  - &uninstalling {metadata: {labels: {status: uninstalling}}}
  - &helm-release {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: shop}}
  - &corrupt {data: {release: bm90IGEgcmVsZWFzZQ==}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, annotations: *marks}}
  - <<: *secret
    metadata: {name: web.v1, namespace: shop, labels: *labels}
    data: {release: {namespace: shop, info: {first_deployed: "2026-01-01T00:00:00Z"}, manifest: [*doc]}}
cases:
  - {about: In the deployed revision, delete: &data ConfigMap/data, expect: deny tracked-object, says: [Helm release shop/web, run helm upgrade]}
  - {about: Stored in a ConfigMap, patch: {&v1 Secret/web.v1 : {kind: ConfigMap, type: null}}, delete: *data, expect: deny tracked-object}
  - {about: Helm is switched off, policy: {tools: {helm: false}}, delete: *data, expect: allow}
  - {about: Secrets may not be read, policy: {readSecrets: false}, delete: *data, expect: allow}
  - {about: A first install is under way, patch: {*v1 : {metadata: {labels: {status: pending-install}}}}, delete: *data, expect: deny tracked-object}
  - {about: Only a superseded revision is left, patch: {*v1 : {metadata: {labels: {status: superseded}}}}, delete: *data, expect: allow}
  - {about: An upgrade removes it, add: [*upgrade], delete: *data, expect: allow}
  - {about: An upgrade keeps it, add: [*upgrade], patch: {&v2 Secret/web.v2 : {data: &lists {release: {manifest: [*doc]}}}}, delete: *data, expect: deny tracked-object}
  - {about: A rollback removes it, add: [*upgrade], patch: {*v2 : {metadata: {labels: {status: pending-rollback}}}}, delete: *data, expect: allow}
  - {about: It was dropped for good, add: [*upgrade], patch: {*v1 : {metadata: {labels: {status: superseded}}}, *v2 : {metadata: {labels: {status: deployed}}}}, delete: *data, expect: allow}
  - {about: An uninstall, patch: {*v1 : *uninstalling}, delete: *data, expect: allow}
  - {about: Uninstalled with its history kept, add: [*upgrade], patch: {*v2 : {metadata: {labels: {status: uninstalled}}}}, delete: *data, expect: allow}
  - about: Revision 10 is newer than revision 9
    add: [*upgrade]
    patch: {*v1 : {metadata: {labels: {version: "9"}}}, *v2 : {metadata: {labels: {version: "10"}}}}
    delete: *data
    expect: allow
  - {about: The clean-up of a failed upgrade, patch: {*v1 : {metadata: {labels: {status: failed, modifiedAt: "1772366341"}}}}, delete: *data, expect: allow}
  - {about: A minute after the failure, patch: {*v1 : {metadata: {labels: {status: failed, modifiedAt: "1772366340"}}}}, delete: *data, expect: deny tracked-object}
  - about: A clean-up from a client whose clock is wrong
    patch: {*v1 : {metadata: {labels: {status: failed, modifiedAt: "1"}, managedFields: [{manager: helm, time: "2026-03-01T11:59:58Z"}]}}}
    delete: *data
    expect: allow
  - {about: A failed upgrade has left it out, add: [*upgrade], patch: {*v2 : &failed {metadata: {labels: {status: failed, modifiedAt: "1772366399"}}}}, delete: *data, expect: deny tracked-object}
  - {about: No deployed revision lists it either, add: [*upgrade], patch: {*v1 : *failed, *v2 : *failed}, delete: *data, expect: allow}
  - about: The next upgrade removes it
    add: [*upgrade, {<<: *upgrade, metadata: {name: web.v3, namespace: shop, labels: {<<: *labels, version: "3", status: pending-upgrade}}}]
    patch: {*v2 : *failed}
    delete: *data
    expect: allow
  - {about: The deployed revision behind a failed one is corrupt, add: [*upgrade], patch: {*v1 : *corrupt, *v2 : *failed}, delete: *data, expect: warn partial-evidence}
  - {about: A fresh revision that did not fail, patch: {*v1 : {metadata: {labels: {modifiedAt: "1772366399"}}}}, delete: *data, expect: deny tracked-object}
  - about: A hook, even one that the manifest has too
    patch: {*v1 : {data: {release: {hooks: [{manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}"}]}}}}
    delete: *data
    expect: allow
  - {about: Trimming history, delete: *v1, expect: allow}
  - {about: A leftover record and an object made again by hand, patch: {*data : {metadata: {annotations: null}}}, delete: *data, expect: allow}
  - about: A cluster-scoped object, which the manifest gives no namespace
    add: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader, annotations: *marks}}]
    patch: {*v1 : {data: {release: {manifest: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}]}}}}
    delete: ClusterRole/reader
    expect: deny tracked-object
    twin: {about: The manifest does not have it, patch: {}}
  - {about: A namesake in another namespace, patch: {*data : {metadata: {namespace: other}}}, delete: *data, expect: allow}
  - {about: A tenant's record that claims to be this release, patch: {*v1 : &elsewhere {metadata: {namespace: tenant}}}, delete: *data, expect: allow}
  - about: A release that helm-controller stores elsewhere
    add: [{<<: *helm-release, spec: {storageNamespace: tenant}}]
    patch: {*v1 : *elsewhere}
    delete: *data
    expect: deny tracked-object
  - about: The same, known only by helm-controller's label
    patch: {*v1 : *elsewhere, *data : {metadata: {labels: {helm.toolkit.fluxcd.io/namespace: tenant}}}}
    delete: *data
    expect: deny tracked-object

  - about: Its HelmRelease is terminating
    add: [*helm-release]
    patch: {HelmRelease/web: &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}}
    delete: *data
    expect: allow
  - about: A terminating HelmRelease that names the release
    add: [{<<: *helm-release, metadata: {name: other, namespace: shop}, spec: {releaseName: web}}]
    patch: {HelmRelease/other: *gone}
    delete: *data
    expect: allow
  - about: A terminating HelmRelease of the same name for another cluster
    add: [{<<: *helm-release, spec: {kubeConfig: {secretRef: {name: edge}}}}]
    patch: {HelmRelease/web: *gone}
    delete: *data
    expect: deny tracked-object
  - about: A terminating HelmRelease whose long name was shortened
    add: [{<<: *helm-release, spec: {targetNamespace: a-namespace-with-a-name-that-is-far-too-long-for-helm}}]
    patch:
      HelmRelease/web: *gone
      *v1 : {metadata: {labels: {name: &short a-namespace-with-a-name-that-is-far-too--f85cfa125078}}}
      *data : {metadata: {annotations: {meta.helm.sh/release-name: *short}}}
    delete: *data
    expect: allow

  - about: An upgrade drops what a second release adopted
    add: [*upgrade, *adopter]
    patch: {*data : *adopted}
    delete: *data
    expect: deny shared-object
    says: [wanted by Helm release shop/new, Helm 3 reports success, rollback may fail]
  - about: So does a rollback
    add: [*upgrade, *adopter]
    patch: {*data : *adopted, *v2 : &rollback {metadata: {labels: {status: pending-rollback}}}}
    delete: *data
    expect: deny shared-object
  - about: An upgrade starts from the deployed revision, past a failed one
    add: &past-a-failure
      - *adopter
      - {<<: *upgrade, metadata: {name: web.v2, namespace: shop, labels: {<<: *labels, version: "2", status: failed}}}
      - {<<: *upgrade, metadata: {name: web.v3, namespace: shop, labels: {<<: *labels, version: "3", status: pending-upgrade}}}
    patch: {*data : *adopted}
    delete: *data
    expect: deny shared-object
  - {about: A rollback starts from the failed one, add: *past-a-failure, patch: {*data : *adopted, Secret/web.v3: *rollback}, delete: *data, expect: deny tracked-object}
  - about: An uninstall takes what a second release adopted
    add: [*adopter]
    patch: {*data : *adopted, *v1 : *uninstalling}
    delete: *data
    expect: deny shared-object
    says: ["kubectl delete secret -n shop -l owner=helm,name=web"]
  - {about: A rollback has stamped the old marks back, add: [*upgrade, *adopter], delete: *data, expect: deny shared-object}
  - about: The adopter drops it, and only the first release's stale record lists it
    add: [*adopter]
    patch: {*data : *adopted, Secret/new.v1: *uninstalling}
    delete: *data
    expect: allow
  - about: A release that was installed at the same instant cannot hold it without the marks
    add: [*upgrade, *adopter]
    patch: {Secret/new.v1: {data: {release: {info: {first_deployed: "2026-01-01T00:00:00Z"}}}}}
    delete: *data
    expect: allow
  - about: A later release in another namespace cannot hold it without the marks
    add: [*upgrade, *adopter]
    patch: {Secret/new.v1: {<<: *elsewhere, data: {release: {manifest: [{<<: *doc, metadata: {name: data, namespace: shop}}]}}}}
    delete: *data
    expect: allow

  - about: A hook's ServiceAccount acts for the release
    patch: {*v1 : &hook {data: {release: {hooks: [{manifest: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: migrate}}"}]}}}}
    as: shop/migrate
    delete: *data
    expect: allow
  - {about: Another ServiceAccount does not, patch: {*v1 : *hook}, as: shop/other, delete: *data, expect: deny tracked-object}
  - {about: Nor one that the policy calls a deploy controller, patch: {*v1 : *hook}, policy: {deployAccounts: [shop/*]}, as: shop/migrate, delete: *data, expect: deny tracked-object}
  - about: Nor a deploy controller that the release installs
    patch: {*v1 : {data: {release: {manifest: [*doc, {apiVersion: v1, kind: ServiceAccount, metadata: {name: argocd-application-controller}}, {apiVersion: v1, kind: ServiceAccount, metadata: {name: worker}}]}}}}
    as: shop/argocd-application-controller
    delete: *data
    expect: deny tracked-object
    twin: {about: Any other account that it installs does, as: shop/worker}
  - {about: Acting for a release lifts nothing else, add: [*upgrade, *adopter], patch: {*data : *adopted, Secret/new.v1: *hook}, as: shop/migrate, delete: *data, expect: deny shared-object}

  - {about: Its release is corrupt, patch: {*v1 : *corrupt}, delete: *data, expect: warn partial-evidence, says: [Secret shop/web.v1]}
  - {about: Its release is of an unknown version, patch: {*v1 : {type: helm.sh/release.v2}}, delete: *data, expect: warn partial-evidence}
  - {about: Its release has an unknown status, patch: {*v1 : {metadata: {labels: {status: paused}}}}, delete: *data, expect: warn partial-evidence, says: [status label]}
  - {about: Its release is corrupt but uninstalled, patch: {*v1 : {<<: *corrupt, metadata: {labels: {status: uninstalled}}}}, delete: *data, expect: allow}
  - {about: Another release is corrupt, add: [*adopter], patch: {Secret/new.v1: *corrupt}, delete: *data, expect: deny tracked-object}
  - about: An old revision that no longer matters is corrupt
    add: [*upgrade]
    patch: {*v1 : {<<: *corrupt, metadata: {labels: {status: failed}}}, *v2 : {metadata: {labels: {status: deployed}}, data: *lists}}
    delete: *data
    expect: deny tracked-object

  - about: An upgrade renders nothing of five objects
    add: [*upgrade]
    patch:
      *v1 : &five
        data: {release: {manifest: [*doc, {<<: *doc, metadata: {name: a}}, {<<: *doc, metadata: {name: b}}, {<<: *doc, metadata: {name: c}}, {<<: *doc, metadata: {name: d}}]}}
    delete: *data
    expect: deny mass-prune
    says: [5 of its 5]
  - {about: The same below the policy's least size, add: [*upgrade], patch: {*v1 : *five}, policy: {massPrune: {minObjects: 6}}, delete: *data, expect: allow}
  - about: A rollback of the last change, which added all five
    add: [&rollback {<<: *secret, metadata: {name: web.v6, namespace: shop, labels: {<<: *labels, version: "6", status: pending-rollback}}, data: {release: {info: {description: Rollback to 4}, manifest: []}}}]
    patch: {*v1 : &fifth {<<: *five, metadata: {labels: {version: "5"}}}}
    delete: *data
    expect: allow
  - {about: A rollback to further back, add: [&far {<<: *rollback, data: {release: {info: {description: Rollback to 2}, manifest: []}}}], patch: {*v1 : *fifth}, delete: *data, expect: deny mass-prune}
  - {about: The same after failed upgrades, add: [*far], patch: {*v1 : {<<: *five, metadata: {labels: {version: "5", status: failed}}}}, delete: *data, expect: allow}
  - {about: A rollback of the last change with a description of its own, add: [{<<: *rollback, data: {release: {info: {description: Bad values, rollback_revision: 4}, manifest: []}}}], patch: {*v1 : *fifth}, delete: *data, expect: allow}
  - {about: One to further back with such a description, add: [{<<: *rollback, data: {release: {info: {description: Rollback to 4, rollback_revision: 2}, manifest: []}}}], patch: {*v1 : *fifth}, delete: *data, expect: deny mass-prune}
