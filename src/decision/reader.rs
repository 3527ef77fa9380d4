//! Fits a denial's remedy to its reader's rights, so that nobody is told to run what RBAC would refuse.

use crate::model::{Finding, Message, Piece, Right, User, message};
use crate::policy::Policy;

/// Whether this requester's rights say what the reader of its denial may do. A deploy controller's denial is read by
/// someone else.
pub fn is_reader(user: &User, policy: &Policy) -> bool {
    !policy.is_deploy_controller(user) && !policy.is_hub(user) && !user.is_platform()
}

/// All that it takes to follow the remedy.
pub fn rights_for(finding: &Finding) -> impl Iterator<Item = Right> {
    let of_commands = finding.remedy.commands().flat_map(|command| command.rights().iter().cloned());
    finding.guardrails.iter().cloned().map(Right::Override).chain(of_commands)
}

/// The remedy for someone who lacks these rights. A command that another person can run for them stays, with whom to ask.
/// The override of a guardrail goes, since it counts only for a requester who has that right.
pub fn remedy_without(finding: &Finding, lacked: &[Right]) -> Message {
    let barring = rights_for(finding).find(|right| matches!(right, Right::Override(_)) && lacked.contains(right));
    let Some(Right::Override(guardrail)) = barring else { return handed_over(&finding.remedy, lacked) };
    let rest = handed_over(&without_closing_command(&finding.remedy), lacked);
    message![rest, format!("You may not override the guardrail {guardrail}. Ask someone who may to do this for you.")]
}

/// Less its last sentence, if that ends in a command.
fn without_closing_command(remedy: &Message) -> Message {
    let [earlier @ .., Piece::Text(text), Piece::Command(_)] = remedy.pieces() else {
        return message![remedy.clone(), " "];
    };
    let whole_sentences = text.rfind(". ").map_or("", |end| &text[..end + ". ".len()]);
    let earlier = earlier.iter().map(|piece| match piece {
        Piece::Text(text) => Message::from(text.as_str()),
        Piece::Command(command) => command.clone().into(),
    });
    message![earlier.fold(Message::default(), Message::followed_by), whole_sentences]
}

fn handed_over(remedy: &Message, lacked: &[Right]) -> Message {
    let mut fitted = Message::default();
    let mut lead = "";
    for piece in remedy.pieces() {
        match piece {
            Piece::Text(text) => lead = text,
            Piece::Command(command) => {
                let lead = std::mem::take(&mut lead);
                let is_barred = command.rights().iter().any(|right| lacked.contains(right));
                fitted = match lead.strip_suffix("run ") {
                    _ if !is_barred => message![fitted, lead, command.clone()],
                    Some(start) => message![fitted, start, "ask an administrator to run ", command.clone()],
                    None => message![fitted, lead, command.clone(), " (you may not: ask an administrator)"],
                };
            }
        }
    }
    message![fitted, lead]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::shell::kubectl;
    use crate::model::{ObjectKey, RuleId};

    fn fitted(guardrails: &[&str], lacked: &[Right]) -> String {
        let [a, b, c] = ["a", "b", "c"].map(|name| kubectl("patch", &ObjectKey::of_namespace(name), &[]));
        let remedy = message!["To keep it, run ", a, ". Or mend it with ", b, ". If it is meant, first run ", c];
        let guardrails = guardrails.iter().map(|name| (*name).to_owned()).collect();
        let finding = Finding { guardrails, ..Finding::new(RuleId::Protected, String::new(), remedy) };
        assert!(lacked.iter().all(|right| rights_for(&finding).any(|needed| needed == *right)));
        remedy_without(&finding, lacked).to_string().replace("kubectl patch namespace/", "")
    }

    fn patch(name: &str) -> Right {
        Right::Patch(ObjectKey::of_namespace(name))
    }

    #[test]
    fn only_a_command_that_its_reader_may_not_run_is_handed_to_an_administrator() {
        assert_eq!(fitted(&["gold"], &[]), "To keep it, run `a`. Or mend it with `b`. If it is meant, first run `c`");
        assert_eq!(
            fitted(&[], &[patch("a"), patch("b")]),
            "To keep it, ask an administrator to run `a`. Or mend it with `b` (you may not: ask an administrator). \
             If it is meant, first run `c`"
        );
    }

    #[test]
    fn a_renamed_deploy_controller_does_not_read_its_own_denial() {
        let policy =
            crate::policy::parse("apiVersion: gcguard.dev/v1\nkind: Policy\ndeployAccounts: [cd/applier]").unwrap();
        let reads = |account| is_reader(&User::named(&format!("system:serviceaccount:{account}"), &[]), &policy);
        assert_eq!(["cd:applier", "flux-system:kustomize-controller", "cd:pipeline"].map(reads), [false, false, true]);
    }

    #[test]
    fn an_override_that_would_not_count_is_not_offered() {
        assert_eq!(
            fitted(&["silver", "gold"], &[Right::Override("gold".into())]),
            "To keep it, run `a`. Or mend it with `b`. You may not override the guardrail gold. Ask someone who may to \
             do this for you."
        );
    }
}
