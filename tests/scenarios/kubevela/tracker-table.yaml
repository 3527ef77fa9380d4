about: Every row of the tracker table, each as the smallest change to an app that was edited A, B, A.
at: "2026-03-01T12:00:00Z"
shared:
  - &web {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web}
  - &service {apiVersion: v1, kind: Service, namespace: shop, name: web}
  - &labels {app.oam.dev/name: web, app.oam.dev/namespace: shop, app.oam.dev/uid: app-1, app.oam.dev/appRevision: web-v1}
  - &current
    apiVersion: core.oam.dev/v1beta1
    kind: ResourceTracker
    metadata: {name: web-v3-shop, creationTimestamp: "2026-03-01T11:00:00Z", labels: *labels}
    spec: {type: versioned, applicationGeneration: 3, managedResources: [*web, *service]}
  - &new-revision {status: {latestRevision: {name: web-v2}}}
  - &gone {metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}}
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata: {name: web, namespace: shop, uid: app-1, generation: 3}
    spec: {components: [{name: web, type: webservice}]}
    status:
      status: running
      latestRevision: {name: web-v1}
      workflow: {appRevision: web-v1, finished: true, startTime: "2026-03-01T10:00:00Z"}
  - apiVersion: core.oam.dev/v1beta1
    kind: ResourceTracker
    metadata: {name: web-v1-shop, creationTimestamp: "2026-03-01T10:00:01Z", labels: *labels}
    spec: {type: versioned, applicationGeneration: 1, managedResources: [*web, *service]}
cases:
  - about: "12: same revision, same run, objects at risk"
    delete: &tracker ResourceTracker/web-v1-shop
    expect: deny current-tracker
    says: [2 objects, Deployment shop/web, KubeVela Application shop/web, vela workflow restart web -n shop]
    owners: [web wanted]
    takes: [Service/web, Deployment/web]
  - {about: "12: packed with gzip", patch: {*tracker : {spec: {compression: {type: gzip}}}}, delete: *tracker, expect: deny current-tracker}
  - {about: "12: packed with zstd", patch: {*tracker : {spec: {compression: {type: zstd}}}}, delete: *tracker, expect: deny current-tracker}
  - {about: "12: an empty compression", patch: {*tracker : {spec: {compression: {}}}}, delete: *tracker, expect: deny current-tracker}
  - {about: "12: no uid label", patch: {*tracker : {metadata: {labels: {app.oam.dev/uid: null}}}}, delete: *tracker, expect: deny current-tracker}
  - {about: "12: a higher generation is history too", patch: {*tracker : {spec: {applicationGeneration: 9}}}, delete: *tracker, expect: deny current-tracker}
  - about: "12: a current tracker that holds only part of the app"
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: {spec: {managedResources: [*service]}}}
    delete: *tracker
    expect: deny current-tracker
    says: ["1 object that", "Deployment shop/web."]
  - about: "12: the newer tracker is itself terminating"
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: *gone}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: an older tracker is no heir"
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: {spec: {applicationGeneration: 0}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: all objects are in another cluster"
    patch: {*tracker : {spec: {managedResources: [{<<: *web, cluster: edge}]}}}
    add: [*current]
    delete: *tracker
    expect: deny current-tracker
    says: [Deployment shop/web in cluster edge]
  - about: "12: the current tracker has the object in yet another cluster"
    add: [*current]
    patch:
      *tracker : {spec: {managedResources: [{<<: *web, cluster: edge}]}}
      ResourceTracker/web-v3-shop: {spec: {managedResources: [{<<: *web, cluster: far}]}}
    delete: *tracker
    expect: deny current-tracker
    takes: []
  - about: "12: the latest revision shows only in a manifest"
    patch:
      Application/web: *new-revision
      *tracker : {spec: {managedResources: [{<<: *web, raw: {metadata: {labels: {app.oam.dev/appRevision: web-v2}}}}]}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: revisions are disabled"
    patch: {Application/web: {status: {latestRevision: null}}, *tracker : {metadata: {labels: {app.oam.dev/appRevision: null}}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: a run within the clock margin is the same run"
    patch: {Application/web: {status: {workflow: {startTime: "2026-03-01T10:00:03Z"}}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: a restart reused the tracker, and the edits came later"
    patch:
      Application/web: &restarted
        metadata: {managedFields: [{manager: kubectl, operation: Update, time: "2026-03-01T11:30:00Z", fieldsV1: {"f:spec": {}}}]}
        status: {workflow: {startTime: "2026-03-01T11:00:00Z"}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: a dry run is judged alike"
    request: {dryRun: true}
    delete: *tracker
    expect: deny current-tracker
    twin: {about: "10: a dry run after a new revision", patch: {Application/web: *new-revision}}
  - {about: "12: KubeVela is switched off", policy: {tools: {kubevela: false}}, delete: *tracker, expect: allow}

  - {about: "1: already terminating", patch: {*tracker : *gone}, delete: *tracker, expect: allow}
  - {about: "1: a legacy tracker", patch: {*tracker : {spec: {type: null}}}, delete: *tracker, expect: allow}
  - {about: "1: component revisions", patch: {*tracker : {spec: {type: component-revision}}}, delete: *tracker, expect: allow}
  - about: "1: an override"
    patch: {*tracker : {metadata: {annotations: {gcguard.dev/allow-delete: starting over}}}}
    delete: *tracker
    expect: override current-tracker

  - {about: "2: the app is gone", patch: {Application/web: null}, delete: *tracker, expect: allow}
  - {about: "2: the app is terminating", patch: {Application/web: *gone}, delete: *tracker, expect: allow}
  - {about: "2: the app has another uid", patch: {Application/web: {metadata: {uid: app-2}}}, delete: *tracker, expect: allow}
  - {about: "2: the namespace is terminating", patch: {Namespace/shop: *gone}, delete: *tracker, expect: allow}

  - {about: "3: the current tracker lists it all", add: [*current], delete: *tracker, expect: allow}
  - about: "3: the root tracker lists it all"
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: {spec: {type: root, applicationGeneration: 0}}}
    delete: *tracker
    expect: allow
  - about: "3: newer history lists it all"
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: {spec: {applicationGeneration: 2}}}
    delete: *tracker
    expect: allow
  - about: "3: only tombstones and skipGC entries"
    patch: {*tracker : {spec: {managedResources: [{<<: *web, deleted: true}, *web, {<<: *service, skipGC: true}]}}}
    delete: *tracker
    expect: allow
  - {about: "3: a packed null", patch: {*tracker : {spec: {managedResources: null, compression: {type: zstd}}}}, delete: *tracker, expect: allow}
  - about: "3: another API version, the word local and a namespace on a cluster-scoped kind change nothing"
    add: [*current]
    patch:
      *tracker :
        spec:
          managedResources:
            - {<<: *web, apiVersion: extensions/v1beta1, cluster: local}
            - {apiVersion: v1, kind: Namespace, namespace: shop, name: jobs}
            - {apiVersion: v1, kind: Namespace, namespace: shop, name: jobs, cluster: edge}
            - {<<: *service, cluster: edge}
      ResourceTracker/web-v3-shop:
        spec:
          managedResources:
            - *web
            - {apiVersion: v1, kind: Namespace, name: jobs}
            - {apiVersion: v1, kind: Namespace, name: jobs, cluster: edge}
            - {<<: *service, cluster: edge}
    delete: *tracker
    expect: allow

  - about: "4: the current tracker, whatever the revision"
    patch: {Application/web: {<<: *new-revision, metadata: {generation: 1}}}
    delete: *tracker
    expect: deny current-tracker
    says: [current tracker, gcguard.dev/allow-delete=]
  - about: "4: the root tracker"
    patch: {Application/web: *new-revision, *tracker : {spec: {type: root, applicationGeneration: 0}}}
    delete: *tracker
    expect: deny current-tracker
    says: [root tracker]
  - about: "4: current by its publishVersion, whatever the generation"
    patch:
      Application/web: {<<: *new-revision, metadata: &one {annotations: {app.oam.dev/publishVersion: "1"}}}
      *tracker : {metadata: *one}
    delete: *tracker
    expect: deny current-tracker

  - about: "5: keepLegacyResource"
    patch: {Application/web: {spec: {policies: [{type: garbage-collect, properties: {keepLegacyResource: true, rules: [{strategy: never}]}}]}}}
    delete: *tracker
    expect: allow
  - about: "5: a garbage-collect policy that keeps nothing"
    patch: {Application/web: {spec: {policies: [{type: garbage-collect, properties: {order: dependency}}]}}}
    delete: *tracker
    expect: deny current-tracker

  - {about: "6: no components and no workflow", patch: {Application/web: {spec: {components: []}}}, delete: *tracker, expect: allow}
  - about: "6: no components, but a workflow"
    patch: {Application/web: {spec: {components: [], workflow: {steps: [{name: apply, type: apply-object}]}}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "6: no components, but a workflow by reference"
    patch: {Application/web: {spec: {components: [], workflow: {ref: release}}}}
    delete: *tracker
    expect: deny current-tracker

  - about: "7: a new run whose steps are all older than it"
    patch:
      Application/web:
        status:
          latestRevision: {name: web-v2}
          workflow: {appRevision: "web-v2:5f2c", startTime: "2026-03-01T11:00:00Z", steps: [{firstExecuteTime: "2026-03-01T10:00:00Z"}]}
    delete: *tracker
    expect: deny current-tracker
    says: [skipped its steps]
  - about: "7: a new run with steps of its own"
    patch:
      Application/web:
        status:
          latestRevision: {name: web-v2}
          workflow: {appRevision: web-v2, startTime: "2026-03-01T11:00:00Z", steps: [{firstExecuteTime: "2026-03-01T11:00:00Z"}]}
    delete: *tracker
    expect: allow

  - about: "8: a new publishVersion"
    patch: {Application/web: {metadata: {annotations: {app.oam.dev/publishVersion: "2"}}}, *tracker : {metadata: *one}}
    delete: *tracker
    expect: allow

  - about: "9: a scheduled restart holds back a new revision"
    patch:
      Application/web:
        status:
          latestRevision: {name: web-v2}
          workflowRestartScheduledAt: "2026-03-02T00:00:00Z"
          workflow: {appRevision: web-v1-vf-0123456789abcdef0123456789abcdef}
    delete: *tracker
    expect: deny current-tracker
    says: [app.oam.dev/restart-workflow=true]
  - about: "9: a scheduled restart, and the new revision has run"
    patch:
      Application/web:
        status: {latestRevision: {name: web-v2}, workflowRestartScheduledAt: "2026-03-02T00:00:00Z", workflow: {appRevision: web-v2}}
    delete: *tracker
    expect: allow

  - {about: "10: a new revision, even one that dispatched nothing", patch: {Application/web: *new-revision}, delete: *tracker, expect: allow}

  - about: "11: a newer run"
    patch: {Application/web: {status: {workflow: {startTime: "2026-03-01T10:00:04Z"}}}}
    delete: *tracker
    expect: allow
  - about: "11: a newer run, and a later write that was not to the spec"
    patch:
      Application/web:
        <<: *restarted
        metadata: {managedFields: [{manager: kubectl, operation: Update, time: "2026-03-01T11:30:00Z", fieldsV1: {"f:metadata": {}}}]}
    delete: *tracker
    expect: allow
  - {about: "11: a restart has cleared the run", patch: {Application/web: {status: {workflow: null}}}, delete: *tracker, expect: allow}
  - about: "7: a restart has cleared the run while the controller retries a refused delete"
    patch: {Application/web: {status: &retrying {workflow: null, conditions: [{message: "denied the request: [current-tracker] Deleting"}]}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "7: the same with a new revision, as after a run with stale steps"
    patch: {Application/web: {status: {<<: *retrying, latestRevision: {name: web-v2}}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "11: v1.5 ran an edit within the clock margin, and did not apply these objects"
    patch:
      Application/web:
        metadata: &edited-at-once {managedFields: [{manager: kubectl, operation: Update, time: "2026-03-01T10:00:01Z", fieldsV1: {"f:spec": {}}}]}
        status: {workflow: &hashed {appRevision: "web-v1:5f2c", startTime: "2026-03-01T10:00:01Z"}}
    delete: *tracker
    expect: allow
  - about: "12: v1.5 lists one of these objects as applied by that run"
    patch: {Application/web: {metadata: *edited-at-once, status: {workflow: *hashed, appliedResources: [*web]}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: the same for a cluster-scoped object, which only the tracker gives a namespace"
    patch:
      Application/web: {metadata: *edited-at-once, status: {workflow: *hashed, appliedResources: [&jobs {apiVersion: v1, kind: Namespace, name: jobs}]}}
      *tracker : {spec: {managedResources: [{<<: *jobs, namespace: shop}]}}
    delete: *tracker
    expect: deny current-tracker
  - about: "12: a later version has taken that run over, and its list proves nothing"
    patch: {Application/web: {metadata: *edited-at-once, status: {workflow: {<<: *hashed, status: succeeded}}}}
    delete: *tracker
    expect: deny current-tracker
  - about: "11: a newer run that made the current tracker, whatever was written since"
    add: [*current]
    patch: {Application/web: *restarted, ResourceTracker/web-v3-shop: {spec: {managedResources: [*service]}}}
    delete: *tracker
    expect: allow

  - about: A corrupt tracker of a live app
    patch: {*tracker : &corrupt {spec: {managedResources: null, compression: {type: zstd, data: bm90IHpzdGQ=}}}}
    delete: *tracker
    expect: deny no-evidence
    says: [ResourceTracker web-v1-shop, zstd data is corrupt]
  - {about: A corrupt tracker of a deleting app, patch: {*tracker : *corrupt, Application/web: *gone}, delete: *tracker, expect: allow}
  - {about: A corrupt heir, add: [*current], patch: {ResourceTracker/web-v3-shop: *corrupt}, delete: *tracker, expect: deny no-evidence}
  - about: Another app's corrupt tracker
    add: [*current]
    patch: {ResourceTracker/web-v3-shop: {<<: *corrupt, metadata: {labels: {app.oam.dev/name: other}}}, Application/web: *new-revision}
    delete: *tracker
    expect: allow
  - about: An unknown compression
    patch: {*tracker : {spec: {compression: {type: lz4, data: AAAA}}}}
    delete: *tracker
    expect: deny no-evidence
    says: [neither gzip nor zstd]
  - {about: An app that does not parse, patch: {Application/web: {spec: {components: 7}}}, delete: *tracker, expect: deny no-evidence}
