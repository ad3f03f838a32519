//! The objects of one kind, as learnt from lists, from a watch, and from replies to our own
//! requests. These arrive in any order; the table never goes back to an older state than one of
//! our own writes, and never brings back an object that the watch has seen deleted.

use std::collections::BTreeMap;

use tiphys_manifest::Object;

/// `namespace/name`, so that one namespace is one range.
pub(crate) type Name = Box<str>;

pub(crate) fn name(namespace: &str, name: &str) -> Name {
    format!("{namespace}/{name}").into()
}

pub(crate) fn split(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("", name))
}

/// Resource versions of one kind are numbers that grow. Zero stands for one that is not, as an
/// extension server's may be, and is always taken for the newest.
pub(crate) fn revision(object: &Object) -> u64 {
    object.resource_version().parse().unwrap_or(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    List,
    Watch,
    Reply,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Put<T> {
    Stale,
    Added,
    /// The same version of the object, read again.
    Refreshed(T),
    Changed(T),
}

struct Slot<T> {
    revision: u64,
    /// The list during or after which it was stored.
    epoch: u32,
    listed: bool,
    value: T,
}

pub(crate) struct Table<T> {
    slots: BTreeMap<Name, Slot<T>>,
    epoch: u32,
    /// Everything up to here has been delivered.
    seen: u64,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            slots: BTreeMap::new(),
            epoch: 0,
            seen: 0,
        }
    }
}

impl<T> Table<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.slots.get(name).map(|slot| &slot.value)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.slots.get_mut(name).map(|slot| &mut slot.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &T)> {
        self.slots.iter().map(|(name, slot)| (name, &slot.value))
    }

    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = (&Name, &T)> {
        let prefix = name(namespace, "");
        let from = self.slots.range(prefix.clone()..);
        from.take_while(move |(name, _)| name.starts_with(&*prefix))
            .map(|(name, slot)| (name, &slot.value))
    }

    /// A list is newer than all that was stored before it began, whatever the numbers say: they
    /// start again lower when etcd is restored from a backup.
    pub fn begin_list(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
        self.seen = 0;
    }

    /// Removes and returns what the list did not have.
    pub fn end_list(&mut self, revision: u64) -> Vec<(Name, T)> {
        self.seen = revision;
        let epoch = self.epoch;
        let is_gone = |_: &Name, slot: &mut Slot<T>| {
            slot.epoch != epoch || (!slot.listed && slot.revision <= revision)
        };
        self.slots
            .extract_if(.., is_gone)
            .map(|(name, slot)| (name, slot.value))
            .collect()
    }

    pub fn put(&mut self, name: Name, revision: u64, value: T, origin: Origin) -> Put<T> {
        if origin == Origin::Watch {
            self.seen = revision;
        }
        let known = self
            .slots
            .get_mut(&name)
            .filter(|slot| slot.epoch == self.epoch || origin == Origin::Reply);
        let mut listed = origin == Origin::List;
        let is_stale = match known {
            Some(slot) => {
                listed |= slot.listed && slot.epoch == self.epoch;
                slot.listed = listed;
                // The watch's echo of our write tells nothing new.
                revision < slot.revision || (revision == slot.revision && origin == Origin::Watch)
            }
            None => origin == Origin::Reply && revision <= self.seen,
        };
        if is_stale && revision != 0 {
            return Put::Stale;
        }
        match self.slots.insert(
            name,
            Slot {
                revision,
                epoch: self.epoch,
                listed,
                value,
            },
        ) {
            None => Put::Added,
            Some(old) if old.revision == revision && revision != 0 => Put::Refreshed(old.value),
            Some(old) => Put::Changed(old.value),
        }
    }

    /// The watch has seen a deletion, perhaps of an earlier object of that name.
    pub fn delete(&mut self, name: &str, revision: u64) -> Option<T> {
        self.seen = revision;
        let is_older = revision != 0 && revision < self.slots.get(name)?.revision;
        if is_older { None } else { self.remove(name) }
    }

    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.slots.remove(name).map(|slot| slot.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(items: &[(&str, u64)], revision: u64) -> Table<u64> {
        let mut table = Table::default();
        table.begin_list();
        for (name, revision) in items {
            table.put((*name).into(), *revision, *revision, Origin::List);
        }
        table.end_list(revision);
        table
    }

    #[test]
    fn a_lagging_watch_does_not_undo_our_write() {
        let mut table = listed(&[("a", 1)], 1);
        assert_eq!(table.put("a".into(), 5, 5, Origin::Reply), Put::Changed(1));
        assert_eq!(table.put("a".into(), 2, 2, Origin::Watch), Put::Stale);
        assert_eq!(table.delete("a", 3), None);
        assert_eq!(table.put("a".into(), 5, 5, Origin::Watch), Put::Stale);
        assert_eq!(table.delete("a", 6), Some(5));
    }

    #[test]
    fn a_late_reply_does_not_bring_back_a_deleted_object() {
        let mut table = listed(&[], 1);
        table.put("a".into(), 2, 2, Origin::Watch);
        table.delete("a", 3);
        assert_eq!(table.put("a".into(), 2, 2, Origin::Reply), Put::Stale);
    }

    #[test]
    fn a_list_keeps_only_writes_that_are_newer_than_itself() {
        let mut table = listed(&[("gone", 1), ("kept", 2)], 2);
        table.begin_list();
        table.put("ghost".into(), 4, 4, Origin::Reply);
        table.put("new".into(), 9, 9, Origin::Reply);
        table.put("kept".into(), 8, 8, Origin::Reply);
        table.put("kept".into(), 2, 2, Origin::List);
        assert_eq!(table.end_list(5), [("ghost".into(), 4), ("gone".into(), 1)]);
        assert_eq!((table.get("kept"), table.get("new")), (Some(&8), Some(&9)));
    }

    #[test]
    fn a_list_wins_after_a_restore_from_backup() {
        let mut table = listed(&[("a", 100), ("b", 101)], 101);
        table.begin_list();
        table.put("a".into(), 7, 7, Origin::List);
        table.end_list(9);
        assert_eq!((table.get("a"), table.get("b")), (Some(&7), None));
        assert_eq!(table.put("c".into(), 10, 10, Origin::Reply), Put::Added);
    }
}
