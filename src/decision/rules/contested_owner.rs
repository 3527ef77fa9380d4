//! `contested-owner`: two Pulumi resources both declare the object, or Kusion last applied it under another API version.

use super::{Case, Rule};
use crate::formats::text::prose;
use crate::model::shell::to_delete_anyway;
use crate::model::{Finding, Known, Object, RuleId, message};
use crate::tools::{kusion, pulumi};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::ContestedOwner) };

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(case: &Case) -> Known<Option<Finding>> {
    Ok(between_pulumi_resources(case.object).or_else(|| between_kusion_versions(case)))
}

fn between_pulumi_resources(object: &Object) -> Option<Finding> {
    let pulumi::Contest { proof, managers: [one, other], remedy, more } = pulumi::contest(object)?;
    let summary = format!(
        "{} is declared by two Pulumi resources ({one} and {other}), as after a rename without an alias.",
        object.key,
    );
    Some(Finding { proof, more, ..Finding::new(RuleId::ContestedOwner, summary, remedy) })
}

fn between_kusion_versions(case: &Case) -> Option<Finding> {
    let object = case.object;
    let version = &case.request.version;
    let summary = format!(
        "Kusion last applied {} as {}, and this delete is of the same object under its old version, {}.",
        object.key,
        prose(kusion::version_after(object, version)?),
        prose(version),
    );
    Some(Finding::new(
        RuleId::ContestedOwner,
        summary,
        message![kusion::FORGET_OLD_VERSION, " ", to_delete_anyway(object)],
    ))
}
