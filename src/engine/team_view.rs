//! The facts as someone has them who may read only one namespace, with an assumption for two that they can never read.

use std::sync::Arc;

use crate::model::{Detail, Fact, Facts, Gap, IndexView, Known, Need, Object};
use crate::tools::adapter;

pub struct TeamView<'a>(pub &'a dyn Facts);

impl Facts for TeamView<'_> {
    fn index(&self) -> &dyn IndexView {
        self.0.index()
    }

    fn get(&self, need: Need) -> Known<Fact> {
        let fact = self.0.get(need.clone());
        if !matches!(fact, Err(Gap::Unreadable(_))) {
            return fact;
        }
        match need {
            // Most charts set Argo CD's label, so the app that it names seldom exists.
            Need::Owners(id) if adapter(id.tool).has_common_labels => Ok(Fact::Owners(Vec::new())),
            // The worse case, and a StorageClass's default.
            Need::Object(key) if key.is_volume() => {
                let volume = Object { detail: Detail::Reclaimed { host: None }, ..Object::bare(key) };
                Ok(Fact::Object(Some(Arc::new(volume))))
            }
            _ => fact,
        }
    }

    fn require_live(&self) -> Known<()> {
        self.0.require_live()
    }
}
