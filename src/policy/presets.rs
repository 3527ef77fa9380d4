//! Ready-made parts of a policy.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster_access;
use super::entries::{Exemption, Scope};
use super::guardrail::Guardrail;
use super::matching::{Kind, Pattern};
use super::syntax::qualified;
use crate::model::kinds::built_in_where;
use crate::model::{Action, RuleId};

/// All but `relaxed` are names for the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Relaxed,
    #[default]
    Default,
    Production,
    Recommended,
}

fn kinds(names: &[&str]) -> Vec<Kind> {
    names.iter().map(|name| Kind((*name).into())).collect()
}

impl Preset {
    pub(super) fn scopes(self) -> &'static [Scope] {
        static RELAXED: LazyLock<[Scope; 1]> = LazyLock::new(|| {
            [Scope {
                rules: [(RuleId::TrackedObject, Action::Warn)].into(),
                kinds: built_in_where(|fixed| fixed.remakeable)
                    .map(|(group, kind)| Kind(qualified(kind, group)))
                    .collect(),
                ..Scope::default()
            }]
        });
        match self {
            Self::Relaxed => &*RELAXED,
            Self::Default | Self::Production | Self::Recommended => &[],
        }
    }
}

/// Every policy has these. It can replace one by giving a guardrail of its own the same name.
pub static BUILT_IN_GUARDRAILS: LazyLock<[Guardrail; 2]> = LazyLock::new(|| {
    [
        Guardrail {
            name: "cluster-api".into(),
            kinds: kinds(&["Cluster.cluster.x-k8s.io"]),
            message: Some("deleting a Cluster API cluster destroys all its machines".into()),
            is_built_in: true,
            ..Guardrail::default()
        },
        Guardrail {
            name: "cluster-access".into(),
            objects: cluster_access::OBJECTS,
            message: Some("the access of the cluster's administrators, nodes or control plane rests on it".into()),
            is_built_in: true,
            ..Guardrail::default()
        },
    ]
});

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Eks,
    Gke,
    Aks,
}

impl Provider {
    /// docs/policy.md gives the source of each name.
    pub(super) fn exemption(self) -> &'static Exemption {
        fn users(names: &[&str]) -> Exemption {
            Exemption { users: names.iter().map(|name| Pattern((*name).into())).collect(), ..Exemption::default() }
        }
        static EKS: LazyLock<Exemption> = LazyLock::new(|| users(&["eks:addon-manager"]));
        static GKE: LazyLock<Exemption> = LazyLock::new(|| users(&["system:addon-manager"]));
        static AKS: LazyLock<Exemption> = LazyLock::new(|| users(&["aksService"]));
        match self {
            Self::Eks => &EKS,
            Self::Gke => &GKE,
            Self::Aks => &AKS,
        }
    }
}
