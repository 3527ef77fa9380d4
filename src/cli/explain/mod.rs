//! `gcguard explain`: what the webhook would answer and why, who owns the object, and what else would go with it.

pub(super) mod dry_run;
mod explanation;
mod owners;
mod review_file;
mod spoke;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};

use self::explanation::Explanation;
use self::owners::owner_tree;
use super::ask::{Asker, Basis, Inputs, Opened};
use super::flags::{Format, owner};
use super::hub::HubFlag;
use super::output::{Style, print, print_json};
use super::target::Target;
use super::{dump_gaps, plan};
use crate::cluster::index::Index;
use crate::decision::impact::{Goal, Impact};
use crate::decision::rules::note_on_lost_addresses;
use crate::formats::text::{first_few, plain};
use crate::model::{Gap, Heard, Intent, Message, ObjectKey, Operation, Request, Ruling, Tool};
use crate::server::webhook::review::Review;

const FROM_WEBHOOK: &str = "The verdict is the webhook's answer to a dry run. Owners, and what else would go, are shown as far as \
    you may read them.";

#[derive(clap::Args)]
pub struct Args {
    /// The object whose delete to judge: TYPE/NAME, or TYPE NAME. Or an owner whose uninstall to judge, as in helm/web
    #[arg(value_name = "TYPE/NAME", num_args = 1..=2, required_unless_present = "review")]
    target: Vec<String>,
    /// Judge this AdmissionReview instead (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "namespace", "user", "groups", "cascade"])]
    review: Option<PathBuf>,
    /// The object's namespace [default: the context's; with --state, whichever has the object]
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    #[command(flatten)]
    asker: Asker,
    /// As for kubectl delete
    #[arg(long, value_parser = ["background", "foreground", "orphan"])]
    cascade: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    hub: HubFlag,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let given_review = match &args.review {
        Some(file) => Some(review_file::read(file).map_err(|cause| anyhow!("review {}: {cause}", file.display()))?),
        None => None,
    };
    let basis = args.inputs.basis().await?;
    let opened = basis.open(&args.inputs.state, namespace_in_question(&args)).await?;
    let connection = &args.inputs.connection;
    let hub = args.hub.read(connection, &basis, args.namespace.as_deref()).await?;
    let mut owner = named_owner(&args, &opened);
    if let (None, Some(hub)) = (&owner, &hub) {
        owner = spoke::named_app(&args.target, args.namespace.as_deref(), hub).await?;
    }
    if let Some(owner) = &owner {
        if args.cascade.is_some() {
            bail!("--cascade is for one object. An owner's uninstall is judged as its tool carries it out");
        }
        let Args { namespace, asker, inputs, .. } = &args;
        let question =
            plan::Question { owner, namespace: namespace.as_deref(), rendered: None, asker, inputs, hub: hub.as_ref() };
        return plan::answer(question, &basis, &opened, if args.format.is_json() { "json" } else { "text" }).await;
    }
    let (review, heard) = match given_review {
        Some(review) => (review, None),
        None => simulate_delete(&args, &basis, &opened).await?,
    };
    let mut explanation = Explanation::default();
    if let Some(request) = &review.request {
        explanation = explain(request, &basis, &opened).await;
    }
    let is_heard = heard.is_some();
    if is_heard {
        explanation.notes = vec![FROM_WEBHOOK.into()];
        explanation.is_partial = false;
    }
    let mut spoke = None;
    if let Some((request, hub)) = review.request.as_ref().zip(hub.as_ref()) {
        spoke = Some(
            spoke::add_records(&mut explanation, request, namespace_in_question(&args), hub, &basis, &opened).await?,
        );
    }
    let aim = |message: &Message| match hub.as_ref().zip(spoke.as_ref()) {
        Some((hub, spoke)) => hub.aim(spoke, message),
        None => connection.aim(message),
    };
    if let Some(mut heard) = heard {
        for Heard { message, .. } in &mut heard {
            *message = aim(message);
        }
        explanation.heard = Some(heard);
    }
    for Ruling { finding, .. } in &mut explanation.decision.rulings {
        finding.remedy = aim(&finding.remedy);
        finding.more = aim(&finding.more);
    }
    let basis = if is_heard { Basis { origin: "the webhook's own".into(), ..basis } } else { basis };
    if args.format.is_json() {
        print_json(&explanation.to_json(&review, &basis))?;
    } else if let Some(request) = &review.request {
        print(&explanation.render(request, &basis)?)?;
    } else {
        print(&format!("{}: no rule is about a create, a connect or a subresource\n", Style::Good.paint("allowed")))?;
    }
    Ok(ExitCode::from(explanation.exit_code()))
}

/// The object's namespace, or the object itself if it is a Namespace.
fn namespace_in_question(args: &Args) -> Option<&str> {
    let targets = Target::all(&args.target).unwrap_or_default();
    targets.first().and_then(Target::as_namespace).or(args.namespace.as_deref())
}

/// The review that the delete would cause. If the caller may not read every record, also the webhook's own verdict,
/// from a dry run.
async fn simulate_delete(args: &Args, basis: &Basis, opened: &Opened) -> Result<(Review, Option<Vec<Heard>>)> {
    let [target] = &Target::all(&args.target)?[..] else { bail!("explain takes one object") };
    let namespace = args.namespace.as_deref();
    let found = match (&basis.api, opened.engine.source().held()) {
        (Some(api), _) => target.in_cluster(api, &opened.types, namespace).await?,
        (_, Some(files)) => target.in_files(files, &opened.types, namespace)?,
        (None, None) => bail!("there is no cluster and no state"),
    };
    let user = args.asker.user(basis).await?;
    let mut request =
        Request { version: found.resource.version.clone(), ..Request::delete(found.object, found.record, user) };
    if let Operation::Delete { orphans_dependents, .. } = &mut request.operation {
        *orphans_dependents = args.cascade.as_deref() == Some("orphan");
    }
    request.is_in_background = args.cascade.as_deref() == Some("background");
    let heard = match &basis.api {
        Some(api) if !opened.unread.is_empty() && args.inputs.are_actual() && args.asker.is_caller() => {
            dry_run::verdict(api, &found.resource, &request).await
        }
        _ => None,
    };
    Ok((Review { uid: String::new(), status_write: None, request: Some(request) }, heard))
}

/// `helm/web`, unless the cluster has a type of that name.
fn named_owner(args: &Args, opened: &Opened) -> Option<(Tool, String)> {
    let (tool, name) = owner(&args.target.join("/")).ok()?;
    let is_type = opened.types.named(tool.id()).is_ok();
    if is_type { None } else { Some((tool, name)) }
}

async fn explain(request: &Request, basis: &Basis, Opened { engine, types, unread }: &Opened) -> Explanation {
    let ctx = basis.ctx();
    let (decision, owners, impact) = tokio::join!(
        engine.decide(request, ctx),
        engine.gather(ctx, |facts| owner_tree(request, facts, types, ctx)),
        engine.gather(ctx, |facts| Impact::of(request, facts, ctx.policy, Goal::Everything)),
    );
    let key = &request.object.key;
    let mut taken: BTreeMap<_, _> = impact.taken.iter().map(|(key, taken)| (key.clone(), taken.with.clone())).collect();
    // A record can name objects that the dump, or our rights, do not reach.
    for at_stake in decision.rulings.iter().flat_map(|ruling| &ruling.finding.at_stake) {
        let at_stake = types.place(at_stake).map_or_else(|| at_stake.clone(), |(_, key)| key);
        taken.entry(at_stake).or_insert_with(|| key.clone());
    }
    let mut notes = Vec::new();
    if request.object.is_terminating() {
        notes.push("It is terminating already, and such a request always passes.".into());
    } else if key.is_never_intercepted() {
        notes.push("gcguard never intercepts this kind.".into());
    } else if decision.rulings.is_empty() && owners.iter().any(|owner| owner.claim == Some(Intent::Wanted)) {
        notes.push(why_it_passes(request, engine.source().index()).into());
    }
    notes.extend(note_on_lost_addresses(impact.taken.values().map(|taken| &*taken.object)));
    if let Some(files) = engine.source().held() {
        let taken = impact.taken.values().map(|taken| &*taken.object);
        notes.extend(dump_gaps::notes(
            [&request.object].into_iter().chain(taken),
            files,
            engine.source().index(),
            ctx.policy,
        ));
    }
    notes.extend(unread.iter().map(|why| format!("An owner may have been missed: {}.", plain(why))));
    let gaps =
        impact.gaps.iter().filter_map(|gap| if let Gap::Unreadable(why) = gap { Some(plain(why)) } else { None });
    let gaps: BTreeSet<_> = gaps.collect();
    if !gaps.is_empty() {
        let gaps = first_few(&gaps, gaps.len());
        notes.push(format!("More may go with it than is shown: {gaps}."));
    }
    let mut residents: Vec<_> = engine.source().index().all_owners().iter().map(|owner| owner.id.clone()).collect();
    residents.retain(|id| key.is_namespace() && &*id.namespace == key.name());
    residents.sort_unstable();
    Explanation {
        decision,
        heard: None,
        owners,
        residents,
        taken,
        unlisted: impact.unread,
        notes,
        is_partial: !unread.is_empty(),
    }
}

/// For an object that an owner wants, and whose delete meets no rule.
fn why_it_passes(request: &Request, index: &Index) -> &'static str {
    match index.last_seen_namespace(&ObjectKey::of_namespace(request.object.key.home())) {
        Some(namespace) if namespace.is_terminating() => "Its namespace is terminating, so no rule applies.",
        Some(namespace) if namespace.is_ephemeral_namespace() => {
            "The namespace is ephemeral, so only protected applies."
        }
        _ if request.user.is_control_plane() => "The control plane asks, so only protected applies.",
        _ if !request.is_delete() => "An owner's claim only bears on a delete.",
        _ => {
            "An owner wants it, but tracked-object passes a Job, an orphaning delete of a StatefulSet, a Namespace with \
             its owner inside, the owner's own ServiceAccounts, an operator that controls the object, \
             and whatever the policy exempts."
        }
    }
}
