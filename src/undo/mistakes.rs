//! From the receipts of single deletes to mistakes: an uninstall, a prune, a Namespace.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::Receipt;
use super::parts::Part;
use super::volumes::Volume;
use crate::api::{Api, Error};
use crate::model::ObjectKey;

/// The longest pause within one mistake.
const PAUSE: SignedDuration = SignedDuration::from_mins(1);
/// The same within an uninstall, which waits for hooks and finalizers.
const PAUSE_OF_UNINSTALL: SignedDuration = SignedDuration::from_mins(15);
/// How late the index may learn that deletes are an uninstall's. After a longer pause, that is a mistake of its own.
const LAG: SignedDuration = SignedDuration::from_secs(5);
/// Or a steady trickle of deletes would be one mistake that never expires.
const LONGEST: SignedDuration = SignedDuration::from_hours(1);

/// All that is stored of one delete.
#[derive(Clone)]
pub struct Delete {
    pub receipt: Receipt,
    /// In the order of their names.
    pub parts: Vec<Arc<Part>>,
    pub volumes: Vec<Volume>,
}

pub struct Mistake {
    pub first: Receipt,
    /// In the order of their times.
    pub deletes: Vec<Delete>,
}

impl Mistake {
    /// The oldest first.
    pub fn all(parts: impl IntoIterator<Item = Arc<Part>>, volumes: impl IntoIterator<Item = Volume>) -> Vec<Self> {
        let mut deletes = BTreeMap::new();
        let place = |receipt: &Receipt| (receipt.time, receipt.object.uid.clone());
        let empty = |receipt: &Receipt| Delete { receipt: receipt.clone(), parts: Vec::new(), volumes: Vec::new() };
        for part in parts {
            deletes.entry(place(&part.receipt)).or_insert_with(|| empty(&part.receipt)).parts.push(part);
        }
        for volume in volumes {
            if let Some(receipt) = volume.mark.as_ref().map(|mark| &mark.receipt) {
                deletes.entry(place(receipt)).or_insert_with(|| empty(receipt)).volumes.push(volume);
            }
        }
        let mut sorter = Sorter::default();
        for mut delete in deletes.into_values() {
            delete.parts.sort_by(|one, other| one.name.cmp(&other.name));
            sorter.add(delete);
        }
        sorter.mistakes
    }

    pub fn id(&self) -> String {
        self.first.id()
    }

    /// An ID that was listed while an earlier delete was still being saved goes on working.
    pub fn answers_to(&self, id: &str) -> bool {
        self.receipts().any(|receipt| receipt.id() == id)
    }

    pub fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.deletes.iter().map(|delete| &delete.receipt)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.deletes.iter().flat_map(|delete| &delete.parts).map(|part| &**part)
    }

    pub fn volumes(&self) -> impl Iterator<Item = &Volume> {
        self.deletes.iter().flat_map(|delete| &delete.volumes)
    }

    pub fn weight(&self) -> usize {
        self.parts().map(Part::weight).sum()
    }

    /// Its objects expire together.
    pub fn until(&self) -> Timestamp {
        self.receipts().map(|receipt| receipt.until).fold(self.first.until, Timestamp::max)
    }

    /// The namespace that it is charged to.
    pub fn home(&self) -> &str {
        self.receipts().map(|receipt| receipt.object.home()).find(|home| !home.is_empty()).unwrap_or_default()
    }

    /// One that is left half removed says so, and the next sweep finishes it.
    pub async fn remove_objects(&self, api: &Api, namespace: &str) -> Result<(), Error> {
        let (end, parts) = (Part::of_end(&self.first), self.parts().collect::<Vec<_>>());
        if let [only] = parts[..] {
            return only.remove(api, namespace).await;
        }
        if !parts.iter().any(|part| part.is_end) {
            end.store(api, namespace, &[]).await?;
        }
        // From the last, or the rest would look like another mistake.
        for part in parts.iter().rev().filter(|part| !part.is_end) {
            part.remove(api, namespace).await?;
        }
        end.remove(api, namespace).await
    }

    pub fn title(&self) -> String {
        match (&self.first.owner, self.receipts().filter(|receipt| receipt.parents.is_empty()).count()) {
            (Some(owner), _) if self.receipts().any(|receipt| receipt.is_uninstall) => owner.id().to_string(),
            (Some(owner), _) => format!("part of {}", owner.id()),
            (None, ..=1) => self.first.key().to_string(),
            (None, deletes) => format!("{} and {} more", self.first.key(), deletes - 1),
        }
    }
}

/// Each map gives a place in `mistakes`.
#[derive(Default)]
struct Sorter {
    mistakes: Vec<Mistake>,
    /// With the namespace of that object.
    by_uid: HashMap<String, (usize, String)>,
    /// With the series' last delete.
    by_series: HashMap<String, (usize, Receipt)>,
    by_namespace: HashMap<String, (usize, Timestamp)>,
    /// The UID that an object had in one mistake.
    uids: HashMap<(usize, ObjectKey), String>,
}

impl Sorter {
    fn add(&mut self, delete: Delete) {
        let receipt = delete.receipt.clone();
        let is_repeat =
            |place: &usize| self.uids.get(&(*place, receipt.key())).is_some_and(|it| *it != receipt.object.uid);
        let found = if receipt.parents.is_empty() { self.continued(&receipt) } else { self.cause(&receipt) };
        let place = found.filter(|place| !is_repeat(place)).unwrap_or(self.mistakes.len());
        match self.mistakes.get_mut(place) {
            Some(mistake) => mistake.deletes.push(delete),
            None => self.mistakes.push(Mistake { first: receipt.clone(), deletes: vec![delete] }),
        }
        let object = &receipt.object;
        self.uids.insert((place, receipt.key()), object.uid.clone());
        self.by_uid.insert(object.uid.clone(), (place, object.namespace.clone()));
        if receipt.parents.is_empty() {
            self.by_namespace.insert(object.home().into(), (place, receipt.time));
            self.by_series.insert(receipt.series(), (place, receipt));
        }
    }

    fn continued(&self, receipt: &Receipt) -> Option<usize> {
        let (place, last) = self.by_series.get(&receipt.series())?;
        let longest = match (last.is_uninstall, receipt.is_uninstall) {
            (true, true) => PAUSE_OF_UNINSTALL,
            (false, true) => LAG,
            (_, false) => PAUSE,
        };
        let is_over = (last.is_inventory && !receipt.is_inventory)
            || receipt.time.duration_since(self.mistakes.get(*place)?.first.time) > LONGEST;
        (receipt.time.duration_since(last.time) <= longest && !is_over).then_some(*place)
    }

    /// The object in between, such as an operator's StatefulSet, may have left no receipt. The cause is then taken to be
    /// whatever has just happened in that namespace.
    fn cause(&self, receipt: &Receipt) -> Option<usize> {
        let home = &receipt.object.namespace;
        let mut parents = receipt.parents.iter().filter_map(|uid| self.by_uid.get(uid));
        let parent = parents.find(|(_, namespace)| namespace.is_empty() || namespace == home).map(|(place, _)| *place);
        let nearby = self.by_namespace.get(home).filter(|(_, time)| receipt.time.duration_since(*time) <= PAUSE);
        parent.or(nearby.map(|(place, _)| *place))
    }
}
