//! A map that holds a bounded number of bytes and drops what was used longest ago.

use std::collections::HashMap;

use tiphys_manifest::Digest;

/// What an entry costs besides its value.
const OVERHEAD: usize = 96;

pub(crate) struct Bounded<V> {
    slots: HashMap<Digest, Slot<V>>,
    limit: usize,
    bytes: usize,
    clock: u64,
}

struct Slot<V> {
    value: V,
    bytes: usize,
    used: u64,
}

impl<V: Clone> Bounded<V> {
    pub fn new(limit: usize) -> Self {
        Self {
            slots: HashMap::new(),
            limit,
            bytes: 0,
            clock: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&mut self, key: Digest) -> Option<V> {
        let slot = self.slots.get_mut(&key)?;
        self.clock += 1;
        slot.used = self.clock;
        Some(slot.value.clone())
    }

    /// Returns what had to go, which is the new value itself if that is too large.
    pub fn insert(&mut self, key: Digest, value: V, bytes: usize) -> Vec<(Digest, V)> {
        self.remove(key);
        let bytes = bytes + OVERHEAD;
        if bytes > self.limit {
            return vec![(key, value)];
        }
        self.clock += 1;
        self.bytes += bytes;
        let used = self.clock;
        self.slots.insert(key, Slot { value, bytes, used });
        if self.bytes <= self.limit {
            return Vec::new();
        }
        // An eighth goes at once, so that the sorting is rare.
        let mut by_age: Vec<_> = self.slots.iter().map(|(k, s)| (s.used, *k)).collect();
        by_age.sort_unstable();
        let evict = |(_, old): (u64, Digest)| {
            let is_full = self.bytes > self.limit - self.limit / 8;
            (is_full && old != key).then(|| Some((old, self.remove(old)?)))?
        };
        by_age.into_iter().map_while(evict).collect()
    }

    pub fn remove(&mut self, key: Digest) -> Option<V> {
        let slot = self.slots.remove(&key)?;
        self.bytes -= slot.bytes;
        Some(slot.value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn key(number: u8) -> Digest {
        Digest::of(&[number])
    }

    #[test]
    fn what_is_in_use_stays() {
        let mut cache = Bounded::new(10 * OVERHEAD);
        for number in 0..100 {
            cache.insert(key(number), number, 0);
            assert_eq!(cache.get(key(0)), Some(0));
        }
        assert_eq!(cache.get(key(1)), None);
        assert_eq!(cache.get(key(99)), Some(99));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_limit_holds(inserts in prop::collection::vec((0..20u8, 0..2500usize), 0..60)) {
            let mut cache = Bounded::new(2000);
            for (number, bytes) in inserts {
                cache.insert(key(number), bytes, bytes);
                let fits = bytes + OVERHEAD <= 2000;
                prop_assert_eq!(cache.get(key(number)), fits.then_some(bytes));
                let held: usize = cache.slots.values().map(|slot| slot.value + OVERHEAD).sum();
                prop_assert!(held == cache.bytes() && held <= 2000);
            }
        }
    }
}
