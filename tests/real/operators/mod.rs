//! Operators that delete claims in their routine work, and the nearest deletes that must be refused.

mod cnpg;
mod kubelet;
mod operator;
mod provisioner;
mod requesters;
mod site;
mod volsync;
