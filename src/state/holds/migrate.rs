//! Fills in what a stored hold lacks. A replica of an earlier release drops the fields that it does not know whenever it
//! writes, so this is done on each read.

use super::Hold;

pub fn migrate(hold: &mut Hold) {
    for item in &mut hold.items {
        let target = &mut item.target;
        target.namespace.get_or_insert_with(|| namespace_in_title(&target.name).into());
    }
}

/// From `Helm release shop/web` or `Namespace shop`.
fn namespace_in_title(title: &str) -> &str {
    match title.split_once('/') {
        Some((start, _)) => start.rsplit(' ').next().unwrap_or_default(),
        None => title.strip_prefix("Namespace ").unwrap_or_default(),
    }
}
