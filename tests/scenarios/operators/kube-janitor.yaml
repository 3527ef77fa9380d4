# kube-janitor. Written from its source: kube_janitor/janitor.py and kube_janitor/helper.py.
about: What its author declared to expire goes when its time is up.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: demo, uid: "2709f5f1", creationTimestamp: &made "2026-02-26T12:00:00Z", annotations: {janitor/ttl: "2d"}}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: demo, uid: c841cf11, creationTimestamp: *made}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}]}, status: {replicas: 1, readyReplicas: 1}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0, namespace: demo, uid: "42ade327", ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: c841cf11, controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: demo, uid: "8973f87b", creationTimestamp: *made}, spec: {volumeName: pvc-8973f87b}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-8973f87b}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: demo, name: data-db-0, uid: "8973f87b"}}, status: *bound}
cases:
  - {about: Days since it was made, as: &operator default/kube-janitor, delete: Namespace/demo, expect: allow}
  - {about: A time, patch: {Namespace/demo: {metadata: {annotations: {janitor/ttl: null, janitor/expires: "2026-03-01T11:30:00Z"}}}}, as: *operator, delete: Namespace/demo, expect: allow}
  - about: A time with no seconds
    patch: {Namespace/demo: {metadata: {annotations: {janitor/ttl: null, janitor/expires: "2026-03-01T11:30"}}}}
    as: *operator
    delete: Namespace/demo
    expect: allow
  - {about: A date, patch: {Namespace/demo: {metadata: {annotations: {janitor/ttl: null, janitor/expires: "2026-03-01"}}}}, as: *operator, delete: Namespace/demo, expect: allow}
  - {about: Its time is not up, patch: {Namespace/demo: {metadata: {annotations: {janitor/ttl: "1w"}}}}, as: *operator, delete: Namespace/demo, expect: deny data-loss}
  - {about: It is to stay, patch: {Namespace/demo: {metadata: {annotations: {janitor/ttl: forever}}}}, as: *operator, delete: Namespace/demo, expect: deny data-loss}
  - {about: No annotation, patch: {Namespace/demo: {metadata: {annotations: null}}}, as: *operator, delete: Namespace/demo, expect: deny data-loss}
  - about: A claim with a mark of its own
    patch: {PersistentVolumeClaim/data-db-0: {metadata: {annotations: {janitor/ttl: "48h"}}}, Namespace/demo: {metadata: {annotations: null}}}
    as: *operator
    delete: PersistentVolumeClaim/data-db-0
    expect: allow
