# JupyterHub's KubeSpawner. Written from its source: kubespawner/spawner.py.
about: The hub deletes the home folder of a user whom an admin or the idle culler has removed.
at: "2026-03-01T12:00:00Z"
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: jupyter, uid: "438a3603"}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: claim-maria, namespace: jupyter, uid: "2f34bec3", creationTimestamp: &old "2025-08-13T12:00:00Z", labels: {app: jupyterhub, component: singleuser-storage, hub.jupyter.org/username: maria}, annotations: {hub.jupyter.org/username: maria}}
    spec: {volumeName: pvc-2f34bec3}
    status: &bound {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-2f34bec3}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: jupyter, name: claim-maria, uid: "2f34bec3"}}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: hub-db-dir, namespace: jupyter, uid: "1b05af09", creationTimestamp: *old, labels: {app: jupyterhub, component: hub}}, spec: {volumeName: pvc-1b05af09}, status: *bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1b05af09}, spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: jupyter, name: hub-db-dir, uid: "1b05af09"}}, status: *bound}
  - apiVersion: v1
    kind: Pod
    metadata: {name: hub-6c9f7-9wz4t, namespace: jupyter, uid: "3db0fdff"}
    spec: {serviceAccountName: hub, volumes: [{name: data, persistentVolumeClaim: {claimName: hub-db-dir}}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
cases:
  - {about: A removed user's claim, as: &hub jupyter/hub, delete: PersistentVolumeClaim/claim-maria, expect: allow}
  - {about: A person deletes it, delete: PersistentVolumeClaim/claim-maria, expect: deny data-loss}
  - {about: A job does, as: ops/cleanup, delete: PersistentVolumeClaim/claim-maria, expect: deny data-loss}
  - {about: The hub's own database, as: *hub, delete: PersistentVolumeClaim/hub-db-dir, expect: deny data-loss}
