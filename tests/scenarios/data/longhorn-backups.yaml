about: Longhorn's backups, whose delete erases them at the backup target.
at: "2026-03-01T12:00:00Z"
state:
  - apiVersion: longhorn.io/v1beta2
    kind: Backup
    metadata: {name: backup-old, namespace: longhorn-system, creationTimestamp: "2026-02-20T02:00:00Z", labels: &series {backup-volume: pvc-3e1a}, finalizers: [longhorn.io]}
    spec: {snapshotName: nightly-1}
    status: {state: Completed, volumeName: pvc-3e1a, url: "s3://backups@eu-west-1/?backup=backup-old&volume=pvc-3e1a"}
  - apiVersion: longhorn.io/v1beta2
    kind: Backup
    metadata: {name: backup-new, namespace: longhorn-system, creationTimestamp: "2026-03-01T02:00:00Z", labels: *series, finalizers: [longhorn.io]}
    spec: {snapshotName: nightly-2}
    status: {state: Completed, volumeName: pvc-3e1a, url: "s3://backups@eu-west-1/?backup=backup-new&volume=pvc-3e1a"}
cases:
  - {about: A person deletes a backup, delete: Backup/backup-old, expect: deny data-loss, says: [destroy a backup, kubectl patch, delete-custom-resource-only]}
  - about: Only the object is to go
    patch: {Backup/backup-old: {metadata: {labels: {longhorn.io/delete-custom-resource-only: "true"}}}}
    delete: Backup/backup-old
    expect: allow
  - {about: It has failed, patch: {Backup/backup-old: {status: {state: Error}}}, delete: Backup/backup-old, expect: allow}
  - {about: It has not begun, patch: {Backup/backup-new: {status: {state: Pending}}}, delete: Backup/backup-new, expect: allow}
  - {about: It is not finished, patch: {Backup/backup-new: {status: {state: InProgress}}}, delete: Backup/backup-new, expect: allow}
  - {about: A recurring job retires the older one, as: longhorn-system/longhorn-service-account, delete: Backup/backup-old, expect: allow}
  - {about: The uninstaller has let go of the target, as: longhorn-system/longhorn-uninstall-service-account, delete: Backup/backup-new, expect: allow}
