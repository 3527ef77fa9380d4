# Woodpecker CI. Written from its source: pipeline/backend/kubernetes/volume.go and pipeline/frontend/builder/builder.go.
about: The agent deletes a workflow's workspace, which has no label, annotation or owner.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: woodpecker, uid: e3f939c0}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: wp-01kjmh3v8q5t2x9c7r4n6b0dzf-0-default, namespace: woodpecker, uid: d17b7c53, creationTimestamp: "2026-03-01T11:53:00Z"}, spec: {volumeName: pvc-d17b7c53}, status: &bound {phase: Bound}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-d17b7c53}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: woodpecker, name: wp-01kjmh3v8q5t2x9c7r4n6b0dzf-0-default, uid: d17b7c53}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: wp-01kjmh3v8r1w5y8e2g6k9p3sta, namespace: woodpecker, uid: "7e772dbe", deletionTimestamp: "2026-03-01T11:59:59Z"}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: wp-01kjmh3v8q5t2x9c7r4n6b0dzf-0-default}}]}
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: woodpecker-server, namespace: woodpecker, uid: "5e6e9bce", creationTimestamp: &old "2025-08-13T12:00:00Z"}
    spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}], selector: {matchLabels: &labels {app.kubernetes.io/name: server}}}
    status: {replicas: 1, readyReplicas: 1}
  - apiVersion: v1
    kind: Pod
    metadata: {name: woodpecker-server-0, namespace: woodpecker, uid: "7b2e8014", ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: woodpecker-server, uid: "5e6e9bce", controller: true}]}
    spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-woodpecker-server-0}}]}
    status: *ready
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-woodpecker-server-0, namespace: woodpecker, uid: "17ec5361", creationTimestamp: *old, labels: *labels}, spec: {volumeName: pvc-17ec5361}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-17ec5361}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: woodpecker, name: data-woodpecker-server-0, uid: "17ec5361"}}, status: *bound}
cases:
  - {about: "The workspace, while a service's Pod stops", as: &agent woodpecker/woodpecker-agent, delete: PersistentVolumeClaim/wp-01kjmh3v8q5t2x9c7r4n6b0dzf-0-default, expect: allow}
  - {about: The server's database, as: *agent, delete: PersistentVolumeClaim/data-woodpecker-server-0, expect: deny data-loss}
  - about: A claim that is as young, and no workspace
    add:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: wp-content, namespace: woodpecker, uid: "7e6852b4", creationTimestamp: "2026-03-01T11:53:00Z"}, spec: {volumeName: pvc-7e6852b4}, status: *bound}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-7e6852b4}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: woodpecker, name: wp-content, uid: "7e6852b4"}}, status: *bound}
      - {apiVersion: v1, kind: Pod, metadata: {name: wordpress-0, namespace: woodpecker, uid: c6498ebc}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: wp-content}}]}, status: *ready}
    as: *agent
    delete: PersistentVolumeClaim/wp-content
    expect: deny data-loss
    twin: {about: The workspace beside it, delete: PersistentVolumeClaim/wp-01kjmh3v8q5t2x9c7r4n6b0dzf-0-default}
