//! The request to judge.

use std::sync::Arc;

use super::{Change, Object, Override, Record, User, names};

pub struct Request {
    pub operation: Operation,
    /// The object as it is stored now, or as it is to be created.
    pub object: Object,
    /// The same object as a tool's record, if it is an owner or a tracker that is being deleted.
    pub record: Option<Arc<Record>>,
    /// What a tool begins by this write of its record.
    pub change: Option<Arc<Change>>,
    /// It updates a StatefulSet through its Scale, so its two objects have nothing but their replicas.
    pub is_by_scale: bool,
    pub user: User,
    pub dry_run: bool,
    /// A delete that names background propagation.
    pub is_in_background: bool,
    /// The API version that the client used, which may not be the one that `object` is written in.
    pub version: String,
}

pub enum Operation {
    /// Only of a record that begins a change.
    Create,
    Delete {
        orphans_dependents: bool,
        has_uid_precondition: bool,
    },
    Update {
        new: Box<Object>,
        field_manager: Option<String>,
    },
}

impl Request {
    /// A plain `kubectl delete`, as it would reach the webhook.
    pub fn delete(object: Object, record: Option<Arc<Record>>, user: User) -> Self {
        // The API server adds the precondition to these, whoever asks.
        let has_uid_precondition = object.key.is_namespace() || object.key.is_crd();
        let operation = Operation::Delete { orphans_dependents: false, has_uid_precondition };
        Self {
            operation,
            object,
            record,
            change: None,
            is_by_scale: false,
            user,
            dry_run: false,
            is_in_background: false,
            version: String::new(),
        }
    }

    pub fn is_delete(&self) -> bool {
        matches!(self.operation, Operation::Delete { .. })
    }

    pub fn orphans_dependents(&self) -> bool {
        matches!(self.operation, Operation::Delete { orphans_dependents: true, .. })
    }

    pub fn operation_name(&self) -> &'static str {
        match self.operation {
            Operation::Create => "CREATE",
            Operation::Delete { .. } => "DELETE",
            Operation::Update { .. } => "UPDATE",
        }
    }

    /// The annotation that overrides a finding on this request.
    pub fn override_annotation(&self) -> &'static str {
        if self.is_delete() { names::ALLOW_DELETE } else { names::ALLOW_UPDATE }
    }

    /// Read from the old object, since the very update in question may wipe all annotations.
    pub fn written_override(&self) -> Option<Override> {
        Override::on(&self.object, self.override_annotation())
    }
}
