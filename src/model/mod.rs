//! The domain: keys, owners, claims, requests and verdicts. No I/O and no cluster client.

mod change;
mod facts;
pub mod fields;
mod finding;
mod key;
pub mod names;
mod node_affinity;
mod object;
mod overrides;
mod owner;
mod question;
mod request;
mod rule_id;
pub mod shell;
pub mod signature;
pub mod task;
mod tool;
mod usage;
mod user;

pub use change::{Change, Manifest};
pub use facts::{Contents, ContentsOf, Fact, Facts, Gap, IndexView, Instances, Known, Need, Right};
pub use finding::{Action, Decision, Finding, OwnerClaim, Proof, Ruling, Verdict};
pub use key::{ObjectKey, Resource};
pub use node_affinity::HOST_NAME;
pub use object::{Detail, Labels, Object, OwnerReference};
pub use overrides::{End, Grant, Override};
pub use owner::{Entry, EntryState, Intent, Owner, OwnerId, Record, Settings, Shrinkage};
pub use question::{Count, Plan, Question, Retrying, Scale, Target};
pub use request::{Operation, Request};
pub use rule_id::RuleId;
pub use tool::{Tool, ToolName};
pub use usage::{Members, Usage, UsingKind};
pub use user::User;
#[cfg(test)]
pub use user::{CONTROL_PLANE_ACCOUNTS, CONTROL_PLANE_USERS};
