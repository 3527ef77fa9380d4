about: A LoadBalancer's address, which is lost with its Service unless it is reserved.
state:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: shop}
    spec: {type: LoadBalancer}
    status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}
cases:
  - {about: By itself, delete: &web Service/web, expect: warn data-loss, says: ["give up its address 203.0.113.7, which is not reserved"]}
  - {about: With its Namespace, delete: &shop Namespace/shop, expect: warn data-loss, says: [203.0.113.7 (Service shop/web)]}
  - {about: A host name, patch: {*web : {status: {loadBalancer: {ingress: [{hostname: a1.elb.example.com}]}}}}, delete: *web, expect: warn data-loss, says: [a1.elb.example.com]}
  - {about: A policy that denies does not make it a refusal, policy: {rules: {data-loss: deny}}, delete: *web, expect: warn data-loss}
  - {about: It has no address yet, patch: {*web : {status: null}}, delete: *web, expect: allow}
  - {about: On a laptop, patch: {*web : {status: {loadBalancer: {ingress: [{hostname: localhost}]}}}}, delete: *web, expect: allow}
  - {about: It is no LoadBalancer any more, patch: {*web : {spec: {type: ClusterIP}}}, delete: *web, expect: allow}
  - {about: Its spec names the address, patch: &reserved {*web : {spec: {loadBalancerIP: 203.0.113.7}}}, delete: *web, expect: allow}
  - {about: And its Namespace goes, patch: *reserved, delete: *shop, expect: allow}
  - {about: An Elastic IP, patch: {*web : {metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-eip-allocations: eipalloc-1}}}}, delete: *web, expect: allow}
  - {about: MetalLB is asked for it, patch: {*web : {metadata: {annotations: {metallb.io/loadBalancerIPs: 203.0.113.7}}}}, delete: *web, expect: allow}
  - {about: MetalLB is only asked for a pool, patch: {*web : {metadata: {annotations: {metallb.io/address-pool: public}}}}, delete: *web, expect: warn data-loss}
  - {about: OpenStack is told not to keep it, patch: {*web : {metadata: {annotations: {loadbalancer.openstack.org/keep-floatingip: "false"}}}}, delete: *web, expect: warn data-loss}
  - {about: A preview, patch: {*shop : {metadata: {labels: {gcguard.dev/ephemeral: "true"}}}}, delete: *web, expect: allow}
  - {about: A status of the wrong shape, patch: {*web : {status: {loadBalancer: {ingress: 7}}}}, delete: *web, expect: allow}
