//! The deploy tools' configuration. Each adapter finds its own here, by its type.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{ObjectKey, Record};

#[derive(Clone, Default)]
pub struct Settings {
    /// The objects in which the tools keep their own configuration. They list nothing.
    pub records: BTreeMap<ObjectKey, Arc<Record>>,
    /// The sections of gcguard's policy that are about one tool.
    sections: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Settings {
    pub fn section<T: Any>(&self) -> Option<&T> {
        self.sections.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub fn set_section<T: Any + Send + Sync>(&mut self, section: T) {
        self.sections.insert(TypeId::of::<T>(), Arc::new(section));
    }
}
