# Values for replicas that run on EKS Fargate.

ports:
  # A Fargate pod shares its address with its kubelet, which has 10250.
  webhook: 10260

# Fargate sizes a pod's machine by its requests, so memory between the request and the limit would not be there.
resources:
  requests:
    memory: 512Mi
