about: The keys of Sealed Secrets, without which nothing that was sealed can be read.
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: sealed-secrets-keyx7k2p, namespace: sealed-secrets, labels: {sealedsecrets.bitnami.com/sealed-secrets-key: active}}
    type: kubernetes.io/tls
  - {apiVersion: v1, kind: Secret, metadata: {name: web-tls, namespace: sealed-secrets}, type: kubernetes.io/tls}
cases:
  - {about: An active key, delete: Secret/sealed-secrets-keyx7k2p, expect: deny data-loss, says: [destroy a sealing key]}
  - about: A key that has been retired
    patch: {Secret/sealed-secrets-keyx7k2p: {metadata: {labels: {sealedsecrets.bitnami.com/sealed-secrets-key: compromised}}}}
    delete: Secret/sealed-secrets-keyx7k2p
    expect: allow
  - {about: Another key pair, delete: Secret/web-tls, expect: allow}
