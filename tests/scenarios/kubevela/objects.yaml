about: The claims of a KubeVela app on its objects.
at: "2026-03-01T12:00:00Z"
shared:
  - &entry {apiVersion: v1, kind: ConfigMap, namespace: shop, name: data}
  - &labels {app.oam.dev/name: web, app.oam.dev/namespace: shop, app.oam.dev/appRevision: web-v1}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
  - &reverted {metadata: {generation: 3}}
  - &updated {metadata: {generation: 2}, status: {latestRevision: {name: web-v2}, workflow: {appRevision: web-v2}}}
  - &tombstone {spec: {managedResources: [{<<: *entry, deleted: true}, *entry]}}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: shop, labels: {<<: *labels, app.oam.dev/component: store}}}
  - &app
    apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata: {name: web, namespace: shop, generation: 1}
    spec: {components: [{name: store}]}
    status: {latestRevision: {name: web-v1}, workflow: {appRevision: web-v1, finished: true, startTime: "2026-03-01T10:00:00Z"}}
  - &first
    apiVersion: core.oam.dev/v1beta1
    kind: ResourceTracker
    metadata: {name: web-v1-shop, creationTimestamp: "2026-03-01T10:00:00Z", labels: *labels}
    spec: {type: versioned, applicationGeneration: 1, managedResources: [*entry]}
cases:
  - {about: In the current tracker, delete: &data ConfigMap/data, expect: deny tracked-object, says: [KubeVela Application shop/web, take its component]}
  - about: In the root tracker with skipGC
    patch: {&tracker ResourceTracker/web-v1-shop : {spec: {type: root, managedResources: [{<<: *entry, skipGC: true}]}}}
    delete: *data
    expect: deny tracked-object
  - about: An old revision of a helmchart component, which Helm trims
    add: [&revision {apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.store.v1, namespace: shop, labels: {<<: *labels, status: superseded}}}]
    patch: {*tracker : &charted {spec: {managedResources: [{<<: *entry, kind: Secret, name: sh.helm.release.v1.store.v1}]}}}
    as: vela-system/kubevela-vela-core
    delete: Secret/sh.helm.release.v1.store.v1
    expect: allow
  - about: The deployed revision of that component
    add: [{<<: *revision, metadata: {name: sh.helm.release.v1.store.v1, namespace: shop, labels: {<<: *labels, status: deployed}}}]
    patch: {*tracker : *charted}
    delete: Secret/sh.helm.release.v1.store.v1
    expect: deny tracked-object
    twin: {about: Once it is superseded, add: [*revision]}
  - {about: Tracked but not labelled, patch: {*data : {metadata: {labels: null}}}, delete: *data, expect: deny tracked-object}
  - {about: Labelled but not tracked, patch: {*tracker : {spec: {managedResources: []}}}, delete: *data, expect: allow}
  - {about: Tracked in another cluster, patch: {*tracker : {spec: {managedResources: [{<<: *entry, cluster: edge}]}}}, delete: *data, expect: allow}
  - {about: A tombstone beside a live twin, patch: {*tracker : *tombstone}, delete: *data, expect: allow}
  - about: An old tombstone of an object that was applied again
    add: [&second {<<: *first, metadata: {name: web-v2-shop, labels: *labels}, spec: {type: versioned, applicationGeneration: 2, managedResources: [*entry]}}]
    patch: {*tracker : *tombstone, Application/web: *updated}
    delete: *data
    expect: deny tracked-object
  - {about: A new tombstone, add: [*second], patch: {ResourceTracker/web-v2-shop: *tombstone, Application/web: {metadata: {generation: 2}}}, delete: *data, expect: allow}
  - about: A tombstone in the root tracker, which no later generation makes void
    add: [*second]
    patch: {*tracker : {spec: {type: root, managedResources: [{<<: *entry, deleted: true}]}}, Application/web: *updated}
    delete: *data
    expect: allow
  - {about: The app is deleting, patch: {Application/web: *gone}, delete: *data, expect: allow}
  - {about: The app is gone, patch: {Application/web: null}, delete: *data, expect: allow}
  - {about: Only in collectable history, patch: {Application/web: *updated}, delete: *data, expect: allow}
  - {about: In history that the app depends on, patch: {Application/web: *reverted}, delete: *data, expect: deny tracked-object}
  - about: In the history that serves while the new workflow has failed
    patch: {Application/web: {<<: *updated, status: &failed {status: workflowFailed, latestRevision: {name: web-v2}, workflow: {appRevision: web-v2}}}}
    delete: *data
    expect: deny tracked-object
  - about: The same with continueOnFailure
    patch: {Application/web: {<<: *updated, status: *failed, spec: {policies: [{type: garbage-collect, properties: {continueOnFailure: true}}]}}}
    delete: *data
    expect: allow
  - {about: The workflow is running, patch: {Application/web: &running {status: {workflow: {finished: false}}}}, delete: *data, expect: allow}
  - {about: The app is being rendered for its first run, patch: {Application/web: {status: {status: rendering, workflow: null}}}, delete: *data, expect: allow}
  - {about: The controller asks while no run is due, as: vela-system/kubevela-vela-core, delete: *data, expect: deny tracked-object}
  - {about: The workflow is suspended, patch: {Application/web: {status: {workflow: {finished: false, suspend: true}}}}, delete: *data, expect: deny tracked-object}
  - {about: The workflow was terminated, patch: {Application/web: {status: {workflow: {finished: false, terminated: true}}}}, delete: *data, expect: deny tracked-object}
  - about: A new run is not stored yet, and the controller asks
    patch: {Application/web: &due {status: {latestRevision: {name: web-v2}}}}
    as: vela-system/kubevela-vela-core
    delete: *data
    expect: allow
  - {about: "A new run is not stored yet, and a person asks", patch: {Application/web: *due}, delete: *data, expect: deny tracked-object}
  - about: A recreateFields policy picks it
    patch:
      Application/web: &recreates
        spec:
          policies:
            - type: resource-update
              properties: {rules: [{selector: {resourceTypes: [ConfigMap], componentNames: [store]}, strategy: {recreateFields: [data]}}]}
    delete: *data
    expect: allow
  - about: A recreateFields policy picks another component
    patch: {Application/web: *recreates, *data : {metadata: {labels: {app.oam.dev/component: cache}}}}
    delete: *data
    expect: deny tracked-object

  - about: The finalizer of a tracker that should not have been deleted
    patch: {Application/web: *reverted, *tracker : *gone}
    as: vela-system/kubevela-vela-core
    delete: *data
    expect: deny current-tracker
    says: [ResourceTracker web-v1-shop, "run the workflow again, unless it is running"]
    owners: [web wanted]
  - {about: The finalizer of a deleted current tracker, patch: {*tracker : *gone}, delete: *data, expect: deny current-tracker, says: [make any change to its spec]}
  - {about: The finalizer of a deleted root tracker, patch: {*tracker : {<<: *gone, spec: {type: root}}}, delete: *data, expect: deny current-tracker, says: [stop every pod]}
  - {about: The finalizer after an ordinary update, patch: {Application/web: *updated, *tracker : *gone}, delete: *data, expect: allow}
  - about: The finalizer during a run that began after the tracker was deleted
    patch:
      *tracker : *gone
      Application/web: {<<: *updated, status: {latestRevision: {name: web-v2}, workflow: &later {appRevision: web-v2, finished: false, startTime: "2026-03-01T11:59:01Z"}}}
    delete: *data
    expect: deny current-tracker
  - about: The same when a successor was there first
    add: [*second]
    patch:
      *tracker : *gone
      ResourceTracker/web-v2-shop: {metadata: {creationTimestamp: "2026-03-01T11:00:00Z"}, spec: {managedResources: []}}
      Application/web: {<<: *updated, status: {latestRevision: {name: web-v2}, workflow: *later}}
    delete: *data
    expect: allow
  - about: The same when the edit, the run and the delete share a second
    patch:
      *tracker : *gone
      Application/web:
        metadata: {generation: 2, managedFields: [{manager: kubectl, operation: Update, time: "2026-03-01T11:59:00Z", fieldsV1: {"f:spec": {}}}]}
        status: {latestRevision: {name: web-v2}, workflow: {<<: *later, startTime: "2026-03-01T11:59:00Z"}}
    delete: *data
    expect: allow
  - about: The finalizer of a tracker with an override
    patch:
      Application/web: *reverted
      *tracker : {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z", annotations: {gcguard.dev/allow-delete: meant}}}
    delete: *data
    expect: allow
  - about: The finalizer of a tracker whose override has expired
    patch:
      Application/web: *reverted
      *tracker :
        metadata:
          deletionTimestamp: "2026-03-01T11:59:00Z"
          annotations: {gcguard.dev/allow-delete: meant, gcguard.dev/allow-until: "2026-03-01T11:59:30Z"}
    delete: *data
    expect: deny current-tracker

  - about: One app drops what another shares
    add: &other
      - {<<: *app, metadata: {name: api, namespace: shop, generation: 1}}
      - {<<: *first, metadata: {name: api-v1-shop, labels: {app.oam.dev/name: api, app.oam.dev/namespace: shop}}}
    patch: {Application/web: *gone, *data : {metadata: {annotations: {app.oam.dev/shared-by: "shop/web,shop/api"}}}}
    delete: *data
    expect: deny shared-object
    says: [wanted by KubeVela Application shop/api, KubeVela Application shop/web is dropping, app.oam.dev/name- app.oam.dev/namespace-]
  - about: The last sharer deletes it
    patch: {Application/web: *gone, *data : {metadata: {annotations: {app.oam.dev/shared-by: shop/web}}}}
    delete: *data
    expect: allow
  - {about: Both apps are deleting, add: *other, patch: {Application/web: *gone, Application/api: *gone}, delete: *data, expect: allow}
  - about: The other app's workflow runs, but the marks show that it did not send this
    add: *other
    patch: {Application/web: *gone, Application/api: *running}
    delete: *data
    expect: deny shared-object
  - about: The other app cannot have it until the old one is gone
    add: *other
    patch:
      Application/web: *gone
      Application/api:
        status: {workflow: {finished: false, steps: [{message: existing object ConfigMap shop/data is managed by other application shop/web}]}}
    delete: *data
    expect: warn shared-object

  - about: Its own app's tracker is corrupt
    patch: {*tracker : &corrupt {spec: {compression: {type: gzip, data: "!"}}}}
    delete: *data
    expect: warn partial-evidence
  - {about: Another app's tracker is corrupt, add: *other, patch: {ResourceTracker/api-v1-shop: *corrupt}, delete: *data, expect: deny tracked-object}

  - about: An update drops four of five objects
    add: [*second]
    patch:
      Application/web: *updated
      *tracker : &five {spec: {managedResources: [*entry, {<<: *entry, name: a}, {<<: *entry, name: b}, {<<: *entry, name: c}, {<<: *entry, name: d}]}}
      ResourceTracker/web-v2-shop: {spec: {managedResources: [{<<: *entry, name: a}]}}
    delete: *data
    expect: deny mass-prune
    says: [4 of its 5]
  - about: An update drops three of five objects
    add: [*second]
    patch:
      Application/web: *updated
      *tracker : *five
      ResourceTracker/web-v2-shop: {spec: {managedResources: [{<<: *entry, name: a}, {<<: *entry, name: b}]}}
    delete: *data
    expect: allow
  - {about: A deleting app drops all five, patch: {Application/web: *gone, *tracker : *five}, delete: *data, expect: allow}
