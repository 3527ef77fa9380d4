about: Bindings whose delete is held at once. What takes a count is in tests/e2e/holds/bindings.rs.
shared:
  - &binding {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: cluster-admin}}
state:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: ci}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: gcguard, namespace: gcguard}}
  - {<<: *binding, metadata: {name: admins}, subjects: [{kind: Group, name: platform}]}
  - {<<: *binding, metadata: {name: alice}, subjects: [{kind: User, name: alice}]}
  - {<<: *binding, metadata: {name: ci}, subjects: [{kind: ServiceAccount, namespace: ci, name: deployer}]}
  - <<: *binding
    metadata: {name: gcguard, labels: {app.kubernetes.io/name: gcguard}}
    roleRef: {kind: ClusterRole, name: gcguard}
    subjects: [{kind: ServiceAccount, namespace: gcguard, name: gcguard}]
cases:
  - {about: A person's own, delete: &alice ClusterRoleBinding/alice, expect: deny delete-budget, says: [may lock you out]}
  - {about: A colleague offboards her, as: bob, delete: *alice, expect: allow}
  - {about: Her group is bound too, request: {userInfo: {groups: [platform]}}, delete: *alice, expect: allow}
  - {about: She needs no binding, request: {userInfo: {groups: ["system:masters"]}}, delete: *alice, expect: allow}
  - {about: It is to a lesser role, patch: {*alice : {roleRef: {name: view}}}, delete: *alice, expect: allow}
  - {about: An operator lent it to her, patch: {*alice : {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Grant, name: alice, uid: "1"}]}}}, delete: *alice, expect: allow}
  - {about: It was open to everyone, patch: {*alice : {subjects: [{kind: Group, name: "system:authenticated"}]}}, request: {userInfo: {groups: ["system:authenticated"]}}, delete: *alice, expect: allow}
  - {about: A group's own, as: bob, request: {userInfo: {groups: [platform]}}, delete: ClusterRoleBinding/admins, expect: deny delete-budget, twin: {about: One who has another, as: alice}}
  - {about: A pipeline's own, as: ci/deployer, delete: &ci ClusterRoleBinding/ci, expect: deny delete-budget, twin: {about: It is a hook's, patch: {*ci : {metadata: {annotations: {helm.sh/hook: post-delete}}}}}}
  - about: That of gcguard
    delete: &own ClusterRoleBinding/gcguard
    expect: deny delete-budget
    says: [gcguard's own access]
    twin: {about: kubectl has deleted its account first, patch: {ServiceAccount/gcguard: null}}
  - {about: Helm uninstalls it and its records cannot be seen, patch: {*own : {metadata: {managedFields: [{manager: helm, operation: Update}]}}}, delete: *own, expect: allow}
