//! Which Pod, if any, has a caller's IP address.

use std::net::IpAddr;

use serde::Deserialize;

use crate::cluster::api::{Api, Collection, Error, Page, View, api_services};
use crate::formats::json::{self, or_default};
use crate::formats::text::fits;
use crate::model::{Object, ObjectKey, Resource};

/// A Pod that has ended keeps an address that may be another's by now, and one on the host's network has its node's.
/// The fields that a Pod can be selected by:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/registry/core/pod/strategy.go>
const WITH_OWN_ADDRESS: &str = "status.phase!=Succeeded,status.phase!=Failed,spec.hostNetwork=false";
/// The Service of the API server itself, as `namespace/name`.
const API_SERVER: &str = "default/kubernetes";

#[derive(Clone, PartialEq, Eq)]
pub enum Caller {
    /// A Pod that the API server may be calling through, such as a konnectivity agent, or that is an API server.
    System,
    Tenant(ObjectKey),
    NoPod,
}

pub struct Directory {
    pub api: Api,
    pub system_namespaces: Vec<String>,
}

impl Directory {
    pub async fn caller_at(&self, address: IpAddr) -> Result<Caller, Error> {
        let pods = self.pods(&format!("status.podIP={address}")).await?;
        for pod in &pods {
            if self.is_system(pod) || self.serves_an_api(pod, address).await? {
                return Ok(Caller::System);
            }
        }
        Ok(pods.into_iter().next().map_or(Caller::NoPod, Caller::Tenant))
    }

    /// Whether a tenant's Pod is on a node, and has no address in its status yet.
    pub async fn has_starting_tenants(&self) -> Result<bool, Error> {
        Ok(self.pods("status.podIP=,spec.nodeName!=").await?.iter().any(|pod| !self.is_system(pod)))
    }

    fn is_system(&self, pod: &ObjectKey) -> bool {
        self.system_namespaces.iter().any(|pattern| fits(pattern, pod.namespace()))
    }

    /// From the API server's cache, since its storage would have to read every Pod.
    async fn pods(&self, fields: &str) -> Result<Vec<ObjectKey>, Error> {
        let all = Collection::new(Resource::pods(), "", View::Metadata);
        let fields = format!("{fields},{WITH_OWN_ADDRESS}");
        let page = Page::open(&self.api, &all, &[("fieldSelector", &fields), ("resourceVersion", "0")]).await?;
        let mut pods = Vec::new();
        page.read(|json| pods.extend(Object::parse("", "Pod", json).map(|pod| pod.key))).await?;
        Ok(pods)
    }

    /// An aggregated API server calls webhooks for its own objects.
    async fn serves_an_api(&self, pod: &ObjectKey, address: IpAddr) -> Result<bool, Error> {
        let aggregated = api_services(&self.api).await?;
        let services = aggregated.iter().map(|api| api.service.as_str()).chain([API_SERVER]);
        let services = services.filter_map(|service| service.split_once('/'));
        let in_its_namespace = services.filter(|(namespace, _)| *namespace == pod.namespace());
        let names: Vec<&str> = in_its_namespace.map(|(_, name)| name).collect();
        if names.is_empty() {
            return Ok(false);
        }
        let slices = Resource::new("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices");
        let selector = format!("kubernetes.io/service-name in ({})", names.join(","));
        let slices = Collection::new(slices, pod.namespace(), View::Whole).matching(&selector);
        let mut is_endpoint = false;
        let look = |json: &str| {
            let Slice { endpoints } = json::parse(json).unwrap_or_default();
            let mut addresses = endpoints.iter().flat_map(|endpoint| &endpoint.addresses);
            is_endpoint |= addresses.any(|listed| listed.parse() == Ok(address));
        };
        self.api.list(&slices, 0, look).await?;
        Ok(is_endpoint)
    }
}

#[derive(Default, Deserialize)]
struct Slice {
    #[serde(default, deserialize_with = "or_default")]
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    addresses: Vec<String>,
}
