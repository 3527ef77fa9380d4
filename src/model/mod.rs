//! The domain: keys, owners, claims, requests and verdicts. No I/O and no cluster client.

mod address;
mod binding;
mod change;
mod decision;
mod facts;
pub mod fields;
mod finding;
mod holders;
mod key;
pub mod kinds;
mod message;
pub mod names;
mod node_affinity;
mod object;
mod overrides;
mod owner;
mod question;
mod request;
mod rule_id;
mod settings;
pub mod shell;
pub mod signature;
mod target;
pub mod task;
mod tool;
mod usage;
mod user;

pub use binding::Grantee;
pub use change::{Change, Manifest};
pub use decision::{Action, Decision, Ruling, Verdict};
pub use facts::{
    Contents, ContentsOf, Fact, Facts, Gap, IndexView, Instances, Known, MarkedWorkload, Need, Right, collect_facts,
};
pub use finding::{Destroyed, Finding, Heard, OwnerClaim, Proof, Recheck, Summary};
pub use holders::{Holders, Series};
pub use key::{ObjectKey, Resource};
pub(crate) use message::message;
pub use message::{Command, Message, Piece};
pub use node_affinity::HOST_NAME;
pub use object::{Detail, Labels, Object, OwnerReference};
pub use overrides::{End, Grant, Override};
pub use owner::{Entry, EntryState, Intent, Owner, OwnerId, Record, Shrinkage};
pub use question::{Answer, Charge, Count, HoldKind, Plan, Question, Scale};
pub use request::{Operation, Request};
pub use rule_id::RuleId;
pub use settings::Settings;
pub use target::{Retrying, Target};
pub use tool::{Tool, ToolName};
pub use usage::{Members, RBAC, Usage, UsingKind};
pub use user::User;
#[cfg(test)]
pub use user::{CONTROL_PLANE_ACCOUNTS, CONTROL_PLANE_USERS};
