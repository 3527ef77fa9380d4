//! From the receipts of single deletes to mistakes: an uninstall, a prune, a Namespace.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::parts::Part;
use super::volumes::{State, Volume};
use super::{CALLS, Receipt};
use crate::cluster::api::{Api, Error};
use crate::model::ObjectKey;

/// The longest pause within one mistake.
const PAUSE: SignedDuration = SignedDuration::from_mins(1);
/// The same within an uninstall, which waits for hooks and finalizers.
const PAUSE_OF_UNINSTALL: SignedDuration = SignedDuration::from_mins(15);
/// How late the index may learn that deletes are an uninstall's. After a longer pause, that is a mistake of its own.
const LAG: SignedDuration = SignedDuration::from_secs(5);
/// The longest that one mistake lasts. Without a limit, a steady trickle of deletes would be one that never expires.
const LONGEST: SignedDuration = SignedDuration::from_hours(1);
/// How far two replicas' clocks may differ.
const SKEW: SignedDuration = SignedDuration::from_secs(10);

/// All that is stored of one delete.
#[derive(Clone)]
pub struct Delete {
    pub receipt: Arc<Receipt>,
    /// In the order of their names.
    pub parts: Vec<Arc<Part>>,
    pub volumes: Vec<Volume>,
    /// It is in its mistake only because it came soon after. A restore takes it along, and a drop spares its volume.
    pub is_guessed: bool,
}

pub struct Mistake {
    pub first: Arc<Receipt>,
    /// In the order of their times.
    pub deletes: Vec<Delete>,
}

impl Mistake {
    /// The oldest first.
    pub fn all(parts: impl IntoIterator<Item = Arc<Part>>, volumes: impl IntoIterator<Item = Volume>) -> Vec<Self> {
        let mut deletes = BTreeMap::new();
        let empty = |receipt: &Arc<Receipt>| Delete {
            receipt: receipt.clone(),
            parts: Vec::new(),
            volumes: Vec::new(),
            is_guessed: false,
        };
        for part in parts {
            deletes.entry(part.receipt.identity()).or_insert_with(|| empty(&part.receipt)).parts.push(part);
        }
        for volume in volumes {
            if let Some(receipt) = volume.mark.as_ref().map(|mark| &mark.receipt) {
                deletes.entry(receipt.identity()).or_insert_with(|| empty(receipt)).volumes.push(volume);
            }
        }
        let mut sorter = Sorter::default();
        for mut delete in after_their_causes(deletes.into_values().collect()) {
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
        self.deletes.iter().map(|delete| &*delete.receipt)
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

    /// Whether `undo keep`, or a restore that has not finished, has stopped its clock.
    pub fn is_wanted(&self) -> bool {
        self.parts().any(|part| part.is_wanted) || self.volumes().any(Volume::is_wanted)
    }

    /// Its objects expire together, and not before a volume's time is up.
    pub fn until(&self) -> Timestamp {
        let volumes = self.volumes().filter_map(Volume::until);
        self.receipts().map(|receipt| receipt.until).chain(volumes).fold(self.first.until, Timestamp::max)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        let has_yet_to_go = |volume: &Volume| volume.state(now) == Some(State::Claimed);
        self.until() <= now && !self.is_wanted() && !self.volumes().any(has_yet_to_go)
    }

    /// Whether a further delete of its series could still join it.
    pub fn is_open(&self, now: Timestamp) -> bool {
        let Some(last) = self.receipts().last() else { return false };
        let longest_pause = if last.is_uninstall { PAUSE_OF_UNINSTALL } else { PAUSE };
        now.duration_since(last.time) <= longest_pause && now.duration_since(self.first.time) <= LONGEST
    }

    /// The namespace that it is charged to.
    pub fn home(&self) -> &str {
        self.receipts().map(|receipt| receipt.object.home()).find(|home| !home.is_empty()).unwrap_or_default()
    }

    /// Deletes its Secrets. An end marker is written first and deleted last, so that a half-removed mistake is listed as
    /// such, and the next sweep finishes the job.
    pub async fn remove_objects(&self, api: &Api, namespace: &str) -> Result<(), Error> {
        let parts: Vec<&Part> = self.parts().collect();
        match parts[..] {
            [] => return Ok(()),
            [only] => return only.remove(api, namespace).await,
            _ => {}
        }
        let (ends, rest): (Vec<&Part>, Vec<&Part>) = parts.into_iter().partition(|part| part.is_end);
        let new_end = Part::of_end(&self.first);
        // A full quota must not stop the very thing that makes room.
        if ends.is_empty()
            && let Err(error @ (Error::Forbidden | Error::Unreachable(_))) = new_end.store(api, namespace, &[]).await
        {
            return Err(error);
        }
        let mut outcome = Ok(());
        // Newest first: the first delete gives the mistake its ID, so the rest would look like another one without it.
        for batch in rest.rchunks(CALLS) {
            let removals = join_all(batch.iter().map(|part| part.remove(api, namespace))).await;
            match removals.into_iter().collect() {
                Err(error @ Error::Refused(_)) => outcome = Err(error),
                other => other?,
            }
        }
        outcome?;
        let ends = if ends.is_empty() { vec![&new_end] } else { ends };
        for end in ends {
            end.remove(api, namespace).await?;
        }
        Ok(())
    }

    pub fn title(&self) -> String {
        if let Some(change) = &self.first.change {
            return change.title(&self.first.key());
        }
        let roots = self.receipts().filter(|receipt| !receipt.is_follower());
        let roots: HashSet<&String> = roots.map(|receipt| &receipt.object.uid).collect();
        match (&self.first.owner, roots.len()) {
            _ if self.first.follows_its_namespace() => {
                format!("the claims of {}", ObjectKey::of_namespace(self.home()))
            }
            (Some(owner), _) if self.receipts().any(|receipt| receipt.is_uninstall) => owner.id().to_string(),
            (Some(owner), _) => format!("part of {}", owner.id()),
            (None, ..=1) => self.first.key().to_string(),
            (None, deletes) => format!("{} and {} more", self.first.key(), deletes - 1),
        }
    }
}

/// The UIDs by which a later delete can name this one as its cause.
fn uids_going_with(receipt: &Receipt) -> impl Iterator<Item = &String> {
    [&receipt.object.uid].into_iter().chain(receipt.takes.iter().flatten())
}

/// Sorts by time, but with each follower after its cause: a replica whose clock is behind may have dated it earlier.
fn after_their_causes(mut deletes: Vec<Delete>) -> Vec<Delete> {
    let mut times = HashMap::new();
    for Delete { receipt, .. } in &deletes {
        times.extend(uids_going_with(receipt).map(|uid| (uid.clone(), receipt.time)));
    }
    deletes.sort_by_cached_key(|Delete { receipt, .. }| {
        let causes = receipt.parents.iter().filter_map(|uid| times.get(uid).copied());
        let time = causes.filter(|time| time.duration_since(receipt.time) <= SKEW).fold(receipt.time, Timestamp::max);
        (time, receipt.is_follower())
    });
    deletes
}

/// Groups deletes into mistakes. Each `usize` in its maps is an index into `mistakes`.
#[derive(Default)]
struct Sorter {
    mistakes: Vec<Mistake>,
    /// By the UID of an object that has gone, with its namespace.
    by_uid: HashMap<String, (usize, String)>,
    /// By the UID of an object that another takes along, with the time of that one's delete.
    by_taken: HashMap<String, (usize, Timestamp)>,
    /// By the kind that a CRD defined, with the time of its delete.
    by_kind: HashMap<String, (usize, Timestamp)>,
    /// By [`Receipt::series`] and by namespace, each with the last delete there.
    by_series: HashMap<String, (usize, Arc<Receipt>)>,
    by_namespace: HashMap<String, (usize, Arc<Receipt>)>,
    /// The UID that an object had in one mistake.
    uids: HashMap<(usize, ObjectKey), String>,
}

impl Sorter {
    fn add(&mut self, mut delete: Delete) {
        let receipt = delete.receipt.clone();
        // A change joins nothing, and nothing follows from it.
        if receipt.change.is_some() {
            self.mistakes.push(Mistake { first: receipt, deletes: vec![delete] });
            return;
        }
        let known = match (receipt.is_follower(), &receipt.owner) {
            (true, _) => self.cause(&receipt),
            (false, Some(_)) => self.continued(&receipt),
            (false, None) => {
                self.cause(&receipt).or_else(|| self.announced(&receipt)).or_else(|| self.continued(&receipt))
            }
        };
        // An object that was recreated and deleted again begins a new mistake.
        let is_repeat =
            |place: &usize| self.uids.get(&(*place, receipt.key())).is_some_and(|uid| *uid != receipt.object.uid);
        let found = known.or_else(|| self.guess(&receipt)).filter(|place| !is_repeat(place));
        delete.is_guessed = found.is_some() && known.is_none();
        let is_guessed = delete.is_guessed;
        let place = found.unwrap_or(self.mistakes.len());
        match self.mistakes.get_mut(place) {
            Some(mistake) => mistake.deletes.push(delete),
            None => self.mistakes.push(Mistake { first: receipt.clone(), deletes: vec![delete] }),
        }
        let object = &receipt.object;
        self.uids.insert((place, receipt.key()), object.uid.clone());
        if is_guessed {
            return;
        }
        self.by_uid.extend(uids_going_with(&receipt).map(|uid| (uid.clone(), (place, object.namespace.clone()))));
        self.by_taken.extend(receipt.takes.iter().flatten().map(|uid| (uid.clone(), (place, receipt.time))));
        if let Some(kind) = &receipt.defines {
            self.by_kind.insert(kind.clone(), (place, receipt.time));
        }
        if !receipt.is_follower() {
            self.by_namespace.insert(object.home().into(), (place, receipt.clone()));
            self.by_series.insert(receipt.series(), (place, receipt));
        } else if let [parent] = &receipt.parents[..] {
            // Its siblings have the same cause, whatever that was.
            self.by_uid.entry(parent.clone()).or_insert((place, object.namespace.clone()));
        }
    }

    /// The mistake that the last delete of the same series is in, unless that mistake is over.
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

    /// The mistake that took the object's owner, or the CRD of that.
    fn cause(&self, receipt: &Receipt) -> Option<usize> {
        let uids = receipt.parents.iter().chain(receipt.references.iter().map(|reference| &reference.uid));
        let mut owners = uids.filter_map(|uid| self.by_uid.get(uid));
        let owner = owners.find(|(_, namespace)| namespace.is_empty() || *namespace == receipt.object.namespace);
        // Each instance went with its CRD. A person's delete may be of an object whose owner was restored since.
        let mut crds = receipt.references.iter().filter_map(|reference| self.by_kind.get(&reference.kind));
        let crd =
            crds.find(|(_, time)| receipt.is_follower() && receipt.time.duration_since(*time) <= PAUSE_OF_UNINSTALL);
        owner.map(|(place, _)| *place).or(crd.map(|(place, _)| *place))
    }

    /// The mistake that has just said that it takes the object along. A controller sends this delete, as Crossplane does
    /// that of a claim's composite.
    fn announced(&self, receipt: &Receipt) -> Option<usize> {
        let (place, time) = self.by_taken.get(&receipt.object.uid)?;
        (receipt.time.duration_since(*time) <= PAUSE).then_some(*place)
    }

    /// For a follower whose owner left no receipt: the mistake that has just happened in its namespace. A claim's cause
    /// is always recorded, except in format version 1, so only there is it guessed.
    fn guess(&self, receipt: &Receipt) -> Option<usize> {
        let (place, last) = self.by_namespace.get(&receipt.object.namespace)?;
        let may_follow = receipt.is_follower() && (!receipt.key().is_pvc() || last.takes.is_none());
        (may_follow && receipt.time.duration_since(last.time) <= PAUSE).then_some(*place)
    }
}
