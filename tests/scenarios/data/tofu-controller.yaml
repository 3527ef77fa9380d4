about: tofu-controller, which destroys only where it is told to.
state:
  - apiVersion: infra.contrib.fluxcd.io/v1alpha2
    kind: Terraform
    metadata: {name: network, namespace: shop, finalizers: [finalizers.tf.contrib.fluxcd.io]}
    spec: {interval: 10m, approvePlan: auto, sourceRef: {kind: GitRepository, name: infra}, destroyResourcesOnDeletion: true}
  - {apiVersion: v1, kind: Secret, metadata: {name: tfstate-default-gone, namespace: shop, labels: {tfstate: "true"}}}
cases:
  - about: It destroys on deletion
    delete: Terraform/network
    expect: deny data-loss
    says: [destroy all that its module manages, kubectl patch, '"destroyResourcesOnDeletion":false']
  - {about: The default, patch: {Terraform/network: {spec: {destroyResourcesOnDeletion: null}}}, delete: Terraform/network, expect: allow}
  - {about: It is told not to, patch: {Terraform/network: {spec: {destroyResourcesOnDeletion: false}}}, delete: Terraform/network, expect: allow}
  - {about: No controller has taken it on, patch: {Terraform/network: {metadata: {finalizers: null}}}, delete: Terraform/network, expect: allow}
  - {about: The state that a destroy has left behind, delete: Secret/tfstate-default-gone, expect: allow}
