//! Lets many callers share one read, but never a read that began before a caller's own request arrived.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use tokio::time::Instant;

/// The last read of one key, and when it began. Its lock is held while the next one runs.
type Slot<V> = Arc<tokio::sync::Mutex<Option<(Instant, V)>>>;

pub struct SharedReads<K, V>(parking_lot::Mutex<HashMap<K, Slot<V>>>);

impl<K, V> Default for SharedReads<K, V> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

/// A caller's interest in one key. The last read is forgotten when its last subscription is dropped.
pub struct Subscription<'a, K: Hash + Eq, V> {
    reads: &'a SharedReads<K, V>,
    key: &'a K,
    slot: Slot<V>,
}

impl<K: Hash + Eq, V> Drop for Subscription<'_, K, V> {
    fn drop(&mut self) {
        let mut slots = self.reads.0.lock();
        // Release the reference under the lock. Otherwise two concurrent drops could each see the other's, and leak the slot.
        self.slot = Slot::default();
        if slots.get(self.key).is_some_and(|slot| Arc::strong_count(slot) == 1) {
            slots.remove(self.key);
        }
    }
}

impl<K: Hash + Eq + Clone, V> SharedReads<K, V> {
    pub fn subscribe<'a>(&'a self, key: &'a K) -> Subscription<'a, K, V> {
        Subscription { reads: self, key, slot: self.0.lock().entry(key.clone()).or_default().clone() }
    }
}

impl<K: Hash + Eq, V: Clone> Subscription<'_, K, V> {
    /// At most one read of a key runs at a time. All who arrive meanwhile share the next.
    pub async fn read(&self, arrived: Instant, read: impl Future<Output = V>) -> V {
        let mut last = self.slot.lock().await;
        if let Some((_, value)) = last.as_ref().filter(|(began, _)| *began > arrived) {
            return value.clone();
        }
        let began = Instant::now();
        let value = read.await;
        *last = Some((began, value.clone()));
        value
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn those_who_arrive_during_a_read_share_the_next_one() {
        let reads = SharedReads::default();
        let count = AtomicUsize::new(0);
        let caller = || async {
            let read = async {
                tokio::task::yield_now().await;
                count.fetch_add(1, Ordering::Relaxed) + 1
            };
            reads.subscribe(&"key").read(Instant::now(), read).await
        };
        let answers = join_all((0..20).map(|_| caller())).await;
        assert_eq!(answers, [vec![1], vec![2; 19]].concat());
        assert!(reads.0.lock().is_empty());
    }
}
