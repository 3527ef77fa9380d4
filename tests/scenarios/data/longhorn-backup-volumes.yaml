about: Longhorn's backup volumes, each of which stands for all the backups of a volume.
state:
  - apiVersion: longhorn.io/v1beta2
    kind: BackupVolume
    metadata: {name: pvc-77c2-1f0b, namespace: longhorn-system, labels: {backup-target: default, backup-volume: pvc-77c2}, finalizers: [longhorn.io]}
    spec: {backupTargetName: default, volumeName: pvc-77c2}
    status: {lastBackupName: backup-5d1c}
cases:
  - about: A person deletes one
    delete: BackupVolume/pvc-77c2-1f0b
    expect: deny data-loss
    says: [destroy every backup of a volume, kubectl patch, delete-custom-resource-only]
  - about: Only the object is to go
    patch: {BackupVolume/pvc-77c2-1f0b: {metadata: {labels: {longhorn.io/delete-custom-resource-only: "true"}}}}
    delete: BackupVolume/pvc-77c2-1f0b
    expect: allow
  - {about: Longhorn deletes one for its dashboard, as: longhorn-system/longhorn-service-account, delete: BackupVolume/pvc-77c2-1f0b, expect: allow}
