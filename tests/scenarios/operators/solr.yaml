# The Solr operator. Written from its source: controllers/solrcloud_controller.go.
about: With the reclaim policy Delete, a scale-down takes one node's claim, and a finalizer takes them all.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: "385f3566"}}
  - apiVersion: solr.apache.org/v1beta1
    kind: SolrCloud
    metadata: {name: search, namespace: shop, uid: a72fbfda, creationTimestamp: &old "2025-08-13T12:00:00Z", finalizers: [storage.finalizers.solr.apache.org]}
    spec: {replicas: 2, dataStorage: {persistent: {reclaimPolicy: Delete}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: search-solrcloud, namespace: shop, uid: "8496f21e", creationTimestamp: *old, ownerReferences: [{apiVersion: solr.apache.org/v1beta1, kind: SolrCloud, name: search, uid: a72fbfda, controller: true}]}
    spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}], selector: {matchLabels: &labels {solr-cloud: search, technology: solr-cloud, solr.apache.org/instance: search}}}
    status: {replicas: 2, readyReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: search-solrcloud-0, namespace: shop, uid: "3cfc3a30", ownerReferences: &of-set [{apiVersion: apps/v1, kind: StatefulSet, name: search-solrcloud, uid: "8496f21e", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-search-solrcloud-0}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: search-solrcloud-1, namespace: shop, uid: "9ca276e7", ownerReferences: *of-set}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-search-solrcloud-1}}]}, status: *ready}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-search-solrcloud-0, namespace: shop, uid: "80ca2523", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-80ca2523}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-80ca2523}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-search-solrcloud-0, uid: "80ca2523"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-search-solrcloud-1, namespace: shop, uid: d5b82129, creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-d5b82129}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-d5b82129}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-search-solrcloud-1, uid: d5b82129}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-search-solrcloud-2, namespace: shop, uid: "9a7cde7b", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-9a7cde7b}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-9a7cde7b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-search-solrcloud-2, uid: "9a7cde7b"}}, status: *bound}
cases:
  - {about: A scale-down, as: &operator solr/solr-operator, delete: PersistentVolumeClaim/data-search-solrcloud-2, expect: allow}
  - {about: A person deletes the claim, delete: PersistentVolumeClaim/data-search-solrcloud-2, expect: deny data-loss}
  - {about: "A pipeline deletes the resource, which does not own the claims", as: ci/deployer, delete: SolrCloud/search, expect: deny data-loss}
  - about: With Retain the claims stay
    patch: {SolrCloud/search: {metadata: {finalizers: null}, spec: {dataStorage: {persistent: {reclaimPolicy: Retain}}}}}
    as: ci/deployer
    delete: SolrCloud/search
    expect: allow
  - about: The operator finishes a delete that was let through
    patch: {SolrCloud/search: {metadata: {deletionTimestamp: "2026-03-01T11:59:59Z"}}, PersistentVolumeClaim/data-search-solrcloud-2: null, PersistentVolumeClaim/data-search-solrcloud-1: null}
    as: *operator
    delete: PersistentVolumeClaim/data-search-solrcloud-0
    expect: allow
  - about: The last claim of a resource that stays
    patch: {PersistentVolumeClaim/data-search-solrcloud-2: null, PersistentVolumeClaim/data-search-solrcloud-1: null}
    as: *operator
    delete: PersistentVolumeClaim/data-search-solrcloud-0
    expect: deny data-loss
