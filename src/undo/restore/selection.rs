//! What a command has asked for.

use std::time::Duration;

use jiff::Timestamp;

use super::Error;
use crate::model::User;
use crate::undo::{Mistake, Receipt};

/// Which IDs, and which of their objects. All that is given must hold.
#[derive(Default)]
pub struct Selection {
    pub ids: Vec<String>,
    pub users: Vec<String>,
    pub since: Option<Timestamp>,
    pub namespaces: Vec<String>,
    /// As `TYPE` or `TYPE/NAME`.
    pub only: Vec<String>,
}

impl Selection {
    pub fn within(length: Duration) -> Timestamp {
        Timestamp::now().checked_sub(length).unwrap_or(Timestamp::MIN)
    }

    pub fn admits(&self, mistake: &Mistake) -> bool {
        let is_there = |receipt: &Receipt| self.namespaces.iter().any(|name| name == receipt.object.home());
        (self.ids.is_empty() || self.ids.iter().any(|id| mistake.answers_to(id)))
            && (self.users.is_empty() || self.users.iter().any(|user| User::is_named_by(&mistake.first.user, user)))
            && self.since.is_none_or(|since| mistake.receipts().any(|receipt| receipt.time >= since))
            && (self.namespaces.is_empty() || mistake.receipts().any(is_there))
    }

    /// Splits off those that it admits, of which there must be one.
    pub fn pick(&self, all: Vec<Mistake>, home: &str) -> Result<(Vec<Mistake>, Vec<Mistake>), Error> {
        if let Some(id) = self.ids.iter().find(|id| !all.iter().any(|mistake| mistake.answers_to(id))) {
            return Err(Error::NoSuchId { id: id.clone(), namespace: home.into() });
        }
        let (picked, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|mistake| self.admits(mistake));
        if picked.is_empty() {
            return Err(Error::NoIdMatches { namespace: home.into() });
        }
        Ok((picked, others))
    }
}
