//! The address of a LoadBalancer Service. It goes back to its provider with the Service, unless it is reserved.

use serde::Deserialize;

use super::Labels;
use crate::formats::json::{self, or_default};

/// The annotations by which a Service asks for a particular address, or keeps the one that it has.
const RESERVING: &[&str] = &[
    // The AWS Load Balancer Controller.
    "service.beta.kubernetes.io/aws-load-balancer-eip-allocations",
    "service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses",
    // Azure.
    "service.beta.kubernetes.io/azure-load-balancer-ipv4",
    "service.beta.kubernetes.io/azure-load-balancer-ipv6",
    "service.beta.kubernetes.io/azure-pip-name",
    "service.beta.kubernetes.io/azure-pip-name-ipv6",
    // GKE.
    "networking.gke.io/load-balancer-ip-addresses",
    // OpenStack.
    "loadbalancer.openstack.org/keep-floatingip",
    // MetalLB and Cilium, each under its present name and its earlier one.
    "metallb.io/loadBalancerIPs",
    "metallb.universe.tf/loadBalancerIPs",
    "lbipam.cilium.io/ips",
    "io.cilium/lb-ipam-ips",
    // kube-vip.
    "kube-vip.io/loadbalancerIPs",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    r#type: String,
    #[serde(rename = "loadBalancerIP")]
    load_balancer_ip: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    load_balancer: LoadBalancer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    #[serde(deserialize_with = "json::list")]
    ingress: Vec<Ingress>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ingress {
    ip: String,
    hostname: String,
}

/// The first address in a Service's status, unless it is reserved.
pub(super) fn unreserved(annotations: &Labels, json: &str) -> Option<String> {
    let json::Body::<Spec, Status> { spec, status } = json::parse(json).ok()?;
    let is_set = |name: &&str| annotations.get(*name).is_some_and(|value| !value.is_empty() && value != "false");
    if spec.r#type != "LoadBalancer" || !spec.load_balancer_ip.is_empty() || RESERVING.iter().any(is_set) {
        return None;
    }
    let mut addresses = status.load_balancer.ingress.into_iter().flat_map(|ingress| [ingress.ip, ingress.hostname]);
    addresses.find(|address| !address.is_empty() && address != "localhost")
}
