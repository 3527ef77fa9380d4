//! gcguard on a real control plane. See docs/testing.md.

mod agreement;
mod argocd;
mod audit;
mod bad_records;
mod bad_reviews;
mod bursts;
mod cascades;
mod cli;
mod faults;
mod flux_operator;
mod helm;
mod impact;
mod kubectl;
mod kubevela;
mod kusion;
mod legitimate;
mod lifecycle;
mod limits;
mod outage;
mod policy;
mod pulumi;
mod remedies;
mod requests;
mod scale;
mod support;
mod walk;
