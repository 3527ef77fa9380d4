//! Who changes a Secret: a person or a deploy tool, whose mistake it may be, or a controller that renews what is its own.

use std::collections::BTreeSet;

use super::SecretUpdate;
use crate::formats::text::fits;
use crate::model::fields::Manager;
use crate::model::{Object, OwnerId, User};
use crate::policy::Policy;
use crate::tools::marked_owners;
use crate::undo::volumes::is_kubectl;

/// The field managers under which deploy tools apply, whatever account they run under. `HashiCorp` is the start of the user
/// agent of Terraform's provider.
const DEPLOY_MANAGERS: [&str; 13] = [
    "argocd-application-controller",
    "argocd-controller",
    "flux-operator",
    "HashiCorp",
    "helm",
    "helm-controller",
    "kapp",
    "kpt",
    "kubevela",
    "kusion",
    "kustomize-controller",
    "pulumi-kubernetes*",
    "Terraform",
];
const REGISTRY_LOGINS: [&str; 2] = ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"];
/// In a user's `extra`, if a Pod's token has authenticated it.
const POD_NAME: &str = "authentication.kubernetes.io/pod-name";

/// `listers` are the owners whose records list the Secret.
pub fn is_person_or_deploy_tool(update: &SecretUpdate, listers: &[OwnerId], policy: &Policy) -> bool {
    if update.user.is_person() || is_deploy_controller(update, policy) {
        return true;
    }
    let Some(manager) = field_manager(update) else { return false };
    if is_kubectl(manager) {
        // A pipeline runs kubectl, and so does a script that renews a token.
        return !REGISTRY_LOGINS.contains(&&*update.secret_type) && !is_scheduled(&update.user);
    }
    DEPLOY_MANAGERS.iter().any(|known| fits(known, manager)) || has_marked_for_a_lister(&update.new, manager, listers)
}

/// In its own namespace a controller also keeps Secrets for itself, as Argo CD's server does `argocd-secret`. So there its
/// account alone says nothing.
fn is_deploy_controller(update: &SecretUpdate, policy: &Policy) -> bool {
    let is_elsewhere = |(namespace, _)| namespace != update.old.key.namespace();
    policy.is_deploy_controller(&update.user) && update.user.service_account().is_some_and(is_elsewhere)
}

/// A client that names none gets one from its user agent, which shows only as the new manager of what it has changed.
fn field_manager(update: &SecretUpdate) -> Option<&str> {
    let has_changed_key = |manager: &&Manager| {
        let owned = manager.below(&["f:data"]);
        update.keys.iter().any(|key| owned.contains(&format!("f:{key}")))
    };
    let implied = || update.new.meta.managed_fields.iter().find(has_changed_key).map(|manager| &*manager.name);
    update.field_manager.as_deref().or_else(implied)
}

/// Whether this manager has also written the marks of an owner that lists the Secret, as a program does that has Helm built
/// in. An operator that fills a Secret of its own chart has not.
fn has_marked_for_a_lister(secret: &Object, manager: &str, listers: &[OwnerId]) -> bool {
    if listers.is_empty() {
        return false;
    }
    let entries = || secret.meta.managed_fields.iter().filter(|entry| entry.name == manager);
    let fields_of = |part| entries().flat_map(|entry| entry.below(&["f:metadata", part])).collect::<BTreeSet<_>>();
    let mut written = secret.clone();
    for (part, marks) in [("f:labels", &mut written.meta.labels), ("f:annotations", &mut written.meta.annotations)] {
        let own = fields_of(part);
        marks.retain(|key, _| own.contains(&format!("f:{key}")));
    }
    marked_owners(&written).iter().any(|owner| listers.contains(owner))
}

/// Whether the token is that of a CronJob's Pod, which is named `CRONJOB-MINUTES-RANDOM`, with the minutes since 1970.
fn is_scheduled(user: &User) -> bool {
    let is_minutes = |word: &str| word.len() == 8 && word.bytes().all(|digit| digit.is_ascii_digit());
    let mut pods = user.extra.get(POD_NAME).into_iter().flatten();
    pods.any(|pod| match pod.rsplitn(3, '-').collect::<Vec<_>>()[..] {
        [random, minutes, _] => random.len() == 5 && is_minutes(minutes),
        _ => false,
    })
}
