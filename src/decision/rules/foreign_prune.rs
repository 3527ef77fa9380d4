//! `foreign-prune`: Argo CD's or Flux's controller is deleting an object that it never wrote, and that another field
//! manager made. All that ties the object to it is a mark, and marks get copied.

use super::{Case, Rule, way_out};
use crate::formats::text::prose;
use crate::model::{Finding, Known, RuleId, message};
use crate::tools::{PruneStyle, all_tools};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::ForeignPrune) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    // Only a controller prunes by marks.
    if case.request.user.service_account().is_none() {
        return Ok(None);
    }
    let prunes_it = |tool: &_| case.policy.reads(*tool) && case.object_status(*tool).is_pruned_unwritten;
    let maker = case.object.meta.managed_fields.iter().filter(|it| it.is_main()).min_by_key(|it| it.time);
    // A restore by Velero makes the tool's own objects again, under another name.
    let maker = maker.filter(|maker| !maker.name.starts_with("velero"));
    let Some((tool, maker)) = all_tools().find(prunes_it).zip(maker) else { return Ok(None) };
    let claims = case.claims()?;
    // Replacing an object by force is one way to adopt it.
    if claims.pruning().any(|claim| claim.owner.id.tool == tool && case.prune_style(claim) == Some(PruneStyle::Unknown))
    {
        return Ok(None);
    }
    let summary = format!(
        "{} was made by {}, and the controller that is deleting it never wrote it.",
        case.object.key,
        prose(&maker.name),
    );
    let remedy = message!["Remove any copied tracking label. ", way_out(case, claims)];
    Ok(Some(Finding { owners: claims.summaries(), ..Finding::new(RuleId::ForeignPrune, summary, remedy) }))
}
