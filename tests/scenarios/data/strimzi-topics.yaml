about: Strimzi's topics.
state:
  - apiVersion: kafka.strimzi.io/v1
    kind: KafkaTopic
    metadata: {name: orders, namespace: shop, labels: &cluster {strimzi.io/cluster: events}, finalizers: [strimzi.io/topic-operator]}
    spec: {partitions: 12, replicas: 3}
    status: {topicName: orders, observedGeneration: 1}
  - {apiVersion: kafka.strimzi.io/v1, kind: KafkaUser, metadata: {name: web, namespace: shop, labels: *cluster}, spec: {authentication: {type: tls}}}
cases:
  - {about: A managed topic, delete: KafkaTopic/orders, expect: deny data-loss, says: [destroy a Kafka topic, kubectl patch, strimzi.io/managed]}
  - {about: It is not managed, patch: {KafkaTopic/orders: {metadata: {annotations: {strimzi.io/managed: "false"}}}}, delete: KafkaTopic/orders, expect: allow}
  - about: Strimzi knows only the lower case
    patch: {KafkaTopic/orders: {metadata: {annotations: {strimzi.io/managed: "False"}}}}
    delete: KafkaTopic/orders
    expect: deny data-loss
  - {about: The operator uses no finalizer, patch: {KafkaTopic/orders: {metadata: {finalizers: null}}}, delete: KafkaTopic/orders, expect: deny data-loss}
  - {about: No operator has seen it, patch: {KafkaTopic/orders: {metadata: {finalizers: null}, status: null}}, delete: KafkaTopic/orders, expect: allow}
  - {about: A user, delete: KafkaUser/web, expect: allow}
