//! When certificates rotate. No I/O and no clock, so years of rotation can be tested in a moment.
//!
//! A CA changes in three steps, an overlap apart: trust the next one, sign with it, stop trusting the old one. So a
//! replica or an API server that lags by less than the overlap never fails a handshake.

use jiff::{SignedDuration, Timestamp};

use super::Error;
use super::issue::Pair;

pub struct Plan {
    /// The name that the API server expects: `SERVICE.NAMESPACE.svc`.
    pub host: String,
    pub ca_validity: SignedDuration,
    pub leaf_validity: SignedDuration,
    pub overlap: SignedDuration,
}

#[derive(Clone)]
pub struct Keyring {
    pub ca: Pair,
    pub leaf: Pair,
    pub phase: Phase,
}

#[derive(Clone)]
pub enum Phase {
    Steady,
    /// The overlap runs from when the registration was seen to hold `next`, not from when `next` was made.
    Introducing {
        next: Box<Pair>,
        published: Option<Timestamp>,
    },
    Retiring {
        previous: String,
        since: Timestamp,
    },
}

/// An early rotation that an operator asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rotate {
    Leaf,
    Ca,
}

/// What the registration holds, compared with [`Keyring::bundle`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bundle {
    Published,
    Behind,
}

pub struct Step {
    pub keyring: Keyring,
    /// What was done, for the log.
    pub did: &'static str,
    /// The request that this step has met.
    pub met: Option<Rotate>,
}

impl Keyring {
    /// `in_use` is what the API server trusts now, which replicas that are still running may depend on.
    pub fn new(plan: &Plan, now: Timestamp, in_use: Option<String>) -> Result<Self, Error> {
        let phase = in_use.map_or(Phase::Steady, |previous| Phase::Retiring { previous, since: now });
        Self::signed_by(Pair::new_ca(now, plan.ca_validity)?, phase, plan, now)
    }

    /// The CAs that the API server must trust.
    pub fn bundle(&self) -> String {
        match &self.phase {
            Phase::Steady => self.ca.cert.clone(),
            Phase::Introducing { next, .. } => format!("{}{}", self.ca.cert, next.cert),
            Phase::Retiring { previous, .. } => format!("{}{previous}", self.ca.cert),
        }
    }

    /// The one change that is due now, if any.
    pub fn step(
        &self,
        plan: &Plan,
        now: Timestamp,
        bundle: Bundle,
        ask: Option<Rotate>,
    ) -> Result<Option<Step>, Error> {
        let step = |keyring, did, met| Ok(Some(Step { keyring, did, met }));
        let with = |phase| Self { phase, ..self.clone() };
        let overlapped = |since: Timestamp| now.duration_since(since) >= plan.overlap;
        let published = bundle == Bundle::Published;

        match &self.phase {
            // Nothing that the old CA signed works any more, so there is nothing to overlap with.
            _ if self.ca.has_expired(now) => return step(Self::new(plan, now, None)?, "replaced an expired CA", ask),
            Phase::Steady if self.ca.is_due(now) || ask == Some(Rotate::Ca) => {
                let next = Box::new(Pair::new_ca(now, plan.ca_validity)?);
                return step(with(Phase::Introducing { next, published: None }), "made the next CA", Some(Rotate::Ca));
            }
            Phase::Introducing { next, published: None } if published => {
                let phase = Phase::Introducing { next: next.clone(), published: Some(now) };
                return step(with(phase), "published the next CA", None);
            }
            Phase::Introducing { next, published: Some(since) } if published && overlapped(*since) => {
                let phase = Phase::Retiring { previous: self.ca.cert.clone(), since: now };
                return step(Self::signed_by((**next).clone(), phase, plan, now)?, "switched to the next CA", None);
            }
            Phase::Retiring { since, .. } if overlapped(*since) => {
                return step(with(Phase::Steady), "dropped the previous CA", None);
            }
            _ => {}
        }

        // A leaf that ends with its CA gains nothing from renewal, and would be renewed ever faster.
        let renewable = self.leaf.identity.not_after < self.ca.identity.not_after;
        let misnamed = !self.leaf.identity.hosts.contains(&plan.host);
        if (renewable && self.leaf.is_due(now)) || misnamed || ask == Some(Rotate::Leaf) {
            let keyring = Self::signed_by(self.ca.clone(), self.phase.clone(), plan, now)?;
            return step(keyring, "renewed the serving certificate", Some(Rotate::Leaf));
        }
        Ok(None)
    }

    fn signed_by(ca: Pair, phase: Phase, plan: &Plan, now: Timestamp) -> Result<Self, Error> {
        let leaf = ca.new_leaf(&[&plan.host], now, plan.leaf_validity)?;
        Ok(Self { ca, leaf, phase })
    }
}
