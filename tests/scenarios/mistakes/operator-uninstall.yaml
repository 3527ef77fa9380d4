about: An uninstall takes a CRD that has instances.
state:
  - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: scalers.example.com}, spec: {group: example.com, names: {kind: Scaler}, versions: [{name: v1, served: true}]}}
  - apiVersion: example.com/v1
    kind: Scaler
    metadata: {name: web, namespace: shop, managedFields: [{manager: kubectl-create, operation: Update}, &operator {manager: scaler-operator, operation: Update}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: scaler.v1, namespace: scaler, labels: {owner: helm, name: scaler, version: "1", status: uninstalling}}
    data:
      release:
        manifest:
          - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: scalers.example.com}}
          - {apiVersion: apps/v1, kind: Deployment, metadata: {name: scaler-operator}}
cases:
  - {about: Someone else made the instance, delete: &crd CustomResourceDefinition/scalers.example.com, expect: deny crd-in-use}
  - {about: The policy has it warn, policy: {rules: {crd-in-use: warn}}, delete: *crd, expect: warn crd-in-use}
  - {about: The operator made it, patch: {Scaler/web: {metadata: {managedFields: [*operator]}}}, delete: *crd, expect: warn crd-in-use}
