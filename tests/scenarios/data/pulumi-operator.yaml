about: The Pulumi operator, which destroys only where it is told to.
state:
  - apiVersion: pulumi.com/v1
    kind: Stack
    metadata: {name: network, namespace: shop, finalizers: [finalizer.stack.pulumi.com]}
    spec: {stack: acme/network/prod, projectRepo: "https://example.com/infra.git", branch: main, destroyOnFinalize: true}
cases:
  - about: It destroys on deletion
    delete: Stack/network
    expect: deny data-loss
    says: [destroy all that its stack manages, kubectl patch, '"destroyOnFinalize":false']
  - {about: The default, patch: {Stack/network: {spec: {destroyOnFinalize: null}}}, delete: Stack/network, expect: allow}
  - {about: It only previews, patch: {Stack/network: {spec: {preview: true}}}, delete: Stack/network, expect: allow}
  - {about: No operator has taken it on, patch: {Stack/network: {metadata: {finalizers: null}}}, delete: Stack/network, expect: allow}
