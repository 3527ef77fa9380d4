//! The manual's list of the kinds that hold data.

use std::fmt::Write;

use crate::model::kinds::families;

pub fn list() -> String {
    let mut text = String::new();
    for family in families() {
        let links = family.source.iter().enumerate().map(|(n, url)| format!("[{}]({url})", n + 1));
        let links = links.collect::<Vec<_>>().join(", ");
        let keep =
            family.data.keep.as_ref().map_or("No setting keeps these".into(), |patch| format!("`{patch}` keeps"));
        let on = family.data.via.as_ref().map(|via| format!(", on the {}", via.kind.kind)).unwrap_or_default();
        let label = family.data.label.as_ref().map(|key| format!(" with the label `{key}`")).unwrap_or_default();
        write!(
            text,
            "\n## {}\n\nFamily `{}`, {}. {keep}{on}. Source: {links}.\n\n",
            family.title, family.name, family.proof
        )
        .unwrap();
        for (holds, kinds) in &family.kinds {
            let kinds: Vec<String> = kinds.iter().map(|kind| format!("`{kind}`{label}")).collect();
            writeln!(text, "- {holds}: {}", kinds.join(", ")).unwrap();
        }
    }
    text
}
