about: Azure Service Operator.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: resources.azure.com/v1api20200601
    kind: ResourceGroup
    metadata:
      name: shop
      namespace: shop
      annotations: {serviceoperator.azure.com/resource-id: /subscriptions/4711/resourceGroups/shop}
      finalizers: &finalizers [serviceoperator.azure.com/finalizer]
    spec: {azureName: shop, location: westeurope}
  - apiVersion: dbforpostgresql.azure.com/v1api20221201
    kind: FlexibleServer
    metadata: {name: orders, namespace: shop, finalizers: *finalizers}
    spec: {azureName: orders, location: westeurope, owner: {name: shop}}
  - apiVersion: dbforpostgresql.azure.com/v1api20221201
    kind: FlexibleServersFirewallRule
    metadata: {name: office, namespace: shop, finalizers: *finalizers}
    spec: {owner: {name: orders}, startIpAddress: 192.0.2.1, endIpAddress: 192.0.2.9}
shared:
  - &detach {metadata: {annotations: {serviceoperator.azure.com/reconcile-policy: detach-on-delete}}}
  - &skip {metadata: {annotations: {serviceoperator.azure.com/reconcile-policy: skip}}}
  - &manage {metadata: {annotations: {serviceoperator.azure.com/reconcile-policy: manage}}}
cases:
  - {about: A database with no policy, delete: FlexibleServer/orders, expect: deny data-loss, says: [destroy a database, kubectl patch, detach-on-delete]}
  - {about: It is detached, patch: {FlexibleServer/orders: *detach}, delete: FlexibleServer/orders, expect: allow}
  - {about: It is skipped, patch: {FlexibleServer/orders: *skip}, delete: FlexibleServer/orders, expect: allow}
  - {about: Its Namespace detaches, patch: {Namespace/shop: *detach}, delete: FlexibleServer/orders, expect: allow}
  - {about: Its Namespace skips, patch: {Namespace/shop: *skip}, delete: FlexibleServer/orders, expect: allow}
  - about: Its own policy counts over its Namespace's
    patch: {Namespace/shop: *detach, FlexibleServer/orders: *manage}
    delete: FlexibleServer/orders
    expect: deny data-loss
    says: [kubectl patch]
  - {about: The operator has not taken it on, patch: {FlexibleServer/orders: {metadata: {finalizers: null}}}, delete: FlexibleServer/orders, expect: allow}
  - {about: A firewall rule, delete: FlexibleServersFirewallRule/office, expect: allow}
  - about: A resource group takes all that it holds, whatever those objects say
    patch: {FlexibleServer/orders: *detach}
    delete: ResourceGroup/shop
    expect: deny data-loss
    says: [destroy a resource group, kubectl patch]
    twin: {about: The group is detached too, patch: {FlexibleServer/orders: *detach, ResourceGroup/shop: *detach}}
