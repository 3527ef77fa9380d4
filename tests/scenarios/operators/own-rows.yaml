about: Rows under `kinds` in the policy, for an operator that gcguard does not know.
at: "2026-03-01T12:00:00Z"
policy:
  kinds:
    - kind: Ledger.example.com
      claims:
        - nameLabel: example.com/ledger
          wiped: {finalizer: example.com/wipe, unlessAnnotated: {example.com/keep-disks: "true"}}
    - kind: PersistentVolumeClaim
      marks:
        - {declares: scratch, name: "*-compaction"}
state:
  - {apiVersion: example.com/v1, kind: Ledger, metadata: {name: books, namespace: shop, uid: books, finalizers: [example.com/wipe]}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: books-data, namespace: shop, labels: {example.com/ledger: books}}
    spec: {volumeName: data}
    status: {phase: Bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: books-compaction, namespace: shop}
    spec: {volumeName: compaction}
    status: {phase: Bound}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: backup, namespace: shop, labels: {volsync.backube/cleanup: a}}
    spec: {volumeName: clone}
    status: {phase: Bound}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {persistentVolumeReclaimPolicy: Delete}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: compaction}, spec: {persistentVolumeReclaimPolicy: Delete}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: clone}, spec: {persistentVolumeReclaimPolicy: Delete}}
cases:
  - about: The resource whose finalizer wipes its claims
    delete: Ledger/books
    expect: deny data-loss
    says: [PersistentVolumeClaim shop/books-data]
    takes: [PersistentVolume/data, PersistentVolumeClaim/books-data]
  - about: The same, told to keep them
    patch: {Ledger/books: {metadata: {annotations: {example.com/keep-disks: "true"}}}}
    delete: Ledger/books
    expect: allow
  - {about: The same with no row, policy: {}, delete: Ledger/books, expect: allow}
  - {about: A claim that the row marks as scratch, delete: PersistentVolumeClaim/books-compaction, expect: allow}
  - {about: The same with no row, policy: {}, delete: PersistentVolumeClaim/books-compaction, expect: deny data-loss}
  - {about: A claim that it does not mark, delete: PersistentVolumeClaim/books-data, expect: deny data-loss}
  - {about: A built-in mark of the same kind still counts, delete: PersistentVolumeClaim/backup, expect: allow}
  - about: Not so once the row replaces the built-in one
    policy: {kinds: [{kind: PersistentVolumeClaim, replace: true}]}
    delete: PersistentVolumeClaim/backup
    expect: deny data-loss
