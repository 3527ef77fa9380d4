about: The kinds of AWS Controllers for Kubernetes whose ID AWS chooses.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: kms.services.k8s.aws/v1alpha1
    kind: Key
    metadata: {name: cards, namespace: shop, finalizers: [finalizers.kms.services.k8s.aws/Key]}
    spec: {description: Encrypts the card numbers}
    status:
      keyID: 5d1c9e70
      ackResourceMetadata: {arn: "arn:aws:kms:eu-west-1:111122223333:key/5d1c9e70", ownerAccountID: "111122223333", region: eu-west-1}
  - apiVersion: kms.services.k8s.aws/v1alpha1
    kind: Alias
    metadata: {name: cards, namespace: shop, finalizers: [finalizers.kms.services.k8s.aws/Alias]}
    spec: {name: alias/cards, targetKeyID: 5d1c9e70}
cases:
  - {about: A key with no policy, delete: Key/cards, expect: deny data-loss, says: [destroy a key, kubectl patch, retain]}
  - {about: It is retained, patch: {Key/cards: {metadata: {annotations: {services.k8s.aws/deletion-policy: retain}}}}, delete: Key/cards, expect: allow}
  - about: Its Namespace retains for this service
    patch: {Namespace/shop: {metadata: {annotations: {kms.services.k8s.aws/deletion-policy: retain}}}}
    delete: Key/cards
    expect: allow
  - {about: Its alias, delete: Alias/cards, expect: allow}
