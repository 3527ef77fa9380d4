//! A check of `delete-budget`: one requester takes away the access of many unrelated grantees, or its own, or gcguard's.
//! This file says whose access the delete of a binding, or of the role that it refers to, takes, and the holds do the counting.

use std::sync::Arc;

use super::Case;
use crate::formats::text::{fits, prose};
use crate::model::{
    Charge, Count, Detail, Finding, Grantee, HoldKind, Known, Object, ObjectKey, Question, RBAC, RuleId, Scale, Target,
    collect_facts,
};

/// The field managers of programs that write a binding once, and would not make it again.
const ONE_OFF_WRITERS: &[&str] = &[
    "kubectl*",
    "kubeadm",
    "kube-apiserver",
    "eksctl",
    "HashiCorp",
    "Terraform",
    "terraform*",
    "pulumi*",
    "OpenAPI-Generator",
];
/// Unrelated add-ons have their ServiceAccounts side by side in these.
const SHARED_NAMESPACES: [&str; 2] = ["kube-system", "default"];
const ADMIN_ROLE: &str = "cluster-admin";
/// How many ServiceAccounts or other bindings are read for one delete.
const MAX_READ: usize = 32;

/// What the delete of a binding or a role may cost.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stake {
    /// The binding serves nobody, or an operator will make it again. It spends nothing, and is refused only while the budget is held.
    Uncounted,
    /// The access of one grantee.
    Grantee,
    /// Some of the requester's own rights, which may be the ones that it would need to mend a sweep.
    OwnRole,
    /// The requester's last binding to `cluster-admin`.
    OwnAdmin,
    Gcguard,
}

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let object = case.object;
    let is_access = object.key.is_binding() || object.key.is(RBAC, "ClusterRole") || object.key.is(RBAC, "Role");
    if !is_access || case.request.user.is_platform() || object.is_marked_as_hook() || case.claims()?.is_pruned() {
        return Ok(None);
    }
    let bindings = bindings_lost(case)?;
    let binding = bindings.first().map_or(object, AsRef::as_ref);
    let stake = match stake(case, &bindings)? {
        Stake::Uncounted => Stake::Uncounted,
        _ if grants_to_nobody(case, binding)? => Stake::Uncounted,
        stake => stake,
    };
    let budget = &case.policy.delete_budget;
    let by_itself = || Target::object(&object.key, "");
    let (target, allowed, loss) = match stake {
        Stake::Uncounted | Stake::Grantee => {
            let target = binding.grantees().first().map_or_else(by_itself, |first| related_to(first, &binding.key));
            let loss = format!(
                "takes away the access of {}",
                if binding.grantees().is_empty() { "nobody" } else { &target.name }
            );
            (until_made_again(target, object), budget.apps, loss)
        }
        Stake::OwnRole => (by_itself(), 1, "takes away a role of your own".into()),
        Stake::OwnAdmin => (by_itself(), 0, format!("may lock you out: no other binding gives you {ADMIN_ROLE}")),
        Stake::Gcguard => (by_itself(), 0, "takes away gcguard's own access".into()),
    };
    let charge = if stake == Stake::Uncounted { Charge::WaitsWithTheBudget } else { Charge::Spends };
    let question = Question {
        kind: HoldKind::Budget,
        subject: format!("{}, deleting bindings", prose(&case.request.user.name)),
        limit: allowed.saturating_add(1),
        count: Count::Budget { apps: vec![target], window: budget.window(), charge },
        report_excess: if stake == Stake::Grantee { report_count } else { report_hold },
    };
    let summary = format!("Deleting {} {loss}.", object.key);
    Ok(Some(Finding { question: Some(question), ..Finding::new(RuleId::DeleteBudget, summary, "") }))
}

fn report_count(finding: &mut Finding, question: &Question, counted: usize) {
    let Question { subject, limit, count, .. } = question;
    match count {
        Count::Budget { window, .. } if counted >= *limit => {
            finding.scale = Some(Scale { subject: subject.clone(), apps: counted, limit: *limit });
            let budget = format!("{} in {} minutes", limit - 1, window.as_mins());
            finding.summary.add(&format!("That makes {counted} unrelated grantees, and the budget is {budget}."));
        }
        _ => report_hold(finding, question, counted),
    }
}

fn report_hold(finding: &mut Finding, Question { subject, .. }: &Question, _counted: usize) {
    finding.summary.add(&format!("That is past the budget of {subject}."));
}

/// The binding itself, or the first of those that refer to the role.
fn bindings_lost(case: &Case) -> Known<Vec<Arc<Object>>> {
    if case.object.key.is_binding() {
        return Ok(vec![Arc::new(case.object.clone())]);
    }
    let keys = case.facts.index().users(&case.object.key);
    Ok(collect_facts(keys.iter().take(MAX_READ).map(|key| case.facts.object(key)))?.into_iter().flatten().collect())
}

/// A binding's role cannot be changed, so `kubectl auth reconcile` deletes it and makes it again. It then no longer counts.
fn until_made_again(target: Target, object: &Object) -> Target {
    if !object.key.is_binding() {
        return target;
    }
    Target { uid: object.meta.uid.clone(), sample_workload: object.key.as_str().into(), ..target }
}

fn stake(case: &Case, bindings: &[Arc<Object>]) -> Known<Stake> {
    let object = case.object;
    if !object.meta.owner_references.is_empty() {
        return Ok(Stake::Uncounted);
    }
    if let Some(role) = role_given_up(case, bindings)? {
        return Ok(if role.name() == ADMIN_ROLE { Stake::OwnAdmin } else { Stake::OwnRole });
    }
    let is_one_off = object.may_be_written_by(|manager| ONE_OFF_WRITERS.iter().any(|writer| fits(writer, manager)));
    Ok(if !is_one_off && case.claims()?.wanting(|_| true)?.is_empty() {
        Stake::Uncounted
    } else if object.label("app.kubernetes.io/name") == Some("gcguard") {
        Stake::Gcguard
    } else {
        Stake::Grantee
    })
}

/// The cluster role that the requester has through these bindings, unless another gives it that role or `cluster-admin`.
fn role_given_up<'a>(case: &Case, bindings: &'a [Arc<Object>]) -> Known<Option<&'a ObjectKey>> {
    let user = &case.request.user;
    let is_own = |binding: &Object| {
        binding.key.is_cluster_role_binding() && binding.grantees().iter().any(|grantee| grantee.singles_out(user))
    };
    let role = bindings.iter().find(|binding| is_own(binding)).and_then(|own| match &own.detail {
        Detail::Uses(usage) => usage.uses.first(),
        _ => None,
    });
    // The API server lets this group do anything, with no binding.
    if role.is_none() || user.groups.iter().any(|group| group == "system:masters") {
        return Ok(None);
    }
    let admin = ObjectKey::new(RBAC, "ClusterRole", "", ADMIN_ROLE);
    let others = role.into_iter().chain([&admin]).flat_map(|role| case.facts.index().users(role));
    let others = others.filter(|key| key.is_cluster_role_binding() && bindings.iter().all(|lost| lost.key != *key));
    let others = collect_facts(others.take(MAX_READ).map(|key| case.facts.object(&key)))?;
    Ok(if others.iter().flatten().any(|other| is_own(other)) { None } else { role })
}

/// Whether it has no grantee but ServiceAccounts that have gone.
fn grants_to_nobody(case: &Case, binding: &Object) -> Known<bool> {
    let accounts: Option<Vec<_>> = binding.grantees().iter().map(|grantee| grantee.account(&binding.key)).collect();
    let Some(accounts) = accounts.filter(|accounts| accounts.len() <= MAX_READ) else { return Ok(false) };
    Ok(collect_facts(accounts.iter().map(|key| case.facts.object(key)))?.iter().all(Option::is_none))
}

/// What the binding counts as. Two bindings count as one if they have the same grantee, or are about the same namespace.
fn related_to(grantee: &Grantee, binding: &ObjectKey) -> Target {
    let account = grantee.account(binding);
    let name = match &account {
        Some(account) if SHARED_NAMESPACES.contains(&account.namespace()) => {
            let first_word = account.name().split('-').next().unwrap_or_default();
            format!("ServiceAccounts {}/{first_word}*", account.namespace())
        }
        // One tool's account in each of many namespaces.
        Some(account) if account.namespace() == binding.namespace() => format!("ServiceAccount {}", account.name()),
        Some(account) => format!("ServiceAccounts {}/*", account.namespace()),
        None => format!("{} {}", grantee.kind, grantee.name),
    };
    let (namespace, covers_namespace) = match &account {
        _ if !binding.is_cluster_role_binding() => (binding.namespace(), binding.namespace() != "kube-system"),
        Some(account) if !SHARED_NAMESPACES.contains(&account.namespace()) => (account.namespace(), true),
        _ => ("", false),
    };
    let namespace = Some(prose(namespace).into());
    Target { name: prose(&name).into(), namespace, covers_namespace, weight: 1, ..Target::default() }
}
