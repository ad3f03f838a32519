//! An application's live objects, read once for each change to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tiphys_cluster::{Entry, Error};
use tiphys_health::{ReadyCondition, reports_freshness};
use tiphys_manifest::{Digest, Key, Object};
use tiphys_model::{Departure, Health, SyncOptions, names::*};
use tiphys_sync::{Live, LiveObjects, Traits};

use crate::{context::Context, own::Hold, summary, verdict::Memo};

/// One live object, and what has been concluded about it.
pub(crate) struct Seen {
    pub entry: Arc<Entry>,
    pub live: Arc<Live>,
    /// The application that its tracking names.
    pub owner: Option<String>,
    /// It is this application's to prune.
    pub is_managed: bool,
    pub ignore_extraneous: bool,
    pub ignore_health: bool,
    pub urls: Vec<String>,
    pub memo: Memo,
}

#[derive(Default)]
pub(crate) struct Observations {
    /// Boxed, since even a map of one has room for eleven.
    pub seen: BTreeMap<Key, Box<Seen>>,
    /// The objects of which it is not known whether they exist.
    pub errors: BTreeMap<Key, Error>,
    /// What dry runs, and our own applies, showed of objects that have yet to be observed again.
    pub memos: BTreeMap<Key, Memo>,
    /// Some are of a kind whose changes go unreported, and must be asked for again in a while.
    pub has_unwatched: bool,
    /// The changes to them that an operation holds back for Tiphys's own sake.
    pub hold: Option<Hold>,
    rules: Digest,
}

impl Observations {
    /// Reads `declared`, the objects that the application tracks, and those of `remembered` that it
    /// still tracks. The last are for kinds that cannot be listed, where nothing else would show
    /// that something is unknown.
    pub async fn update(
        &mut self,
        context: &Context<'_>,
        declared: BTreeSet<Key>,
        remembered: impl Iterator<Item = Key>,
    ) {
        let rules = context.rules_digest();
        if rules != self.rules {
            *self = Self {
                rules,
                ..Self::default()
            };
        }
        let cluster = context.cluster();
        let mut others: BTreeSet<Key> = cluster
            .managed_by(&context.instance)
            .into_iter()
            .chain(remembered)
            .collect();
        others.retain(|key| {
            !declared.contains(key) && !context.excludes(key) && cluster.reach().check(key).is_ok()
        });
        self.has_unwatched = declared
            .iter()
            .chain(&others)
            .any(|key| cluster.is_unwatched(key));
        let mut before = std::mem::take(&mut self.seen);
        self.errors.clear();
        for (key, is_declared) in declared
            .into_iter()
            .map(|key| (key, true))
            .chain(others.into_iter().map(|key| (key, false)))
        {
            match read(context, &key, before.remove(&key)).await {
                Ok(Some(mut seen)) if is_declared || seen.is_managed => {
                    if let Some(memo) = self.memos.remove(&key) {
                        seen.memo = memo;
                    }
                    self.seen.insert(key, seen);
                }
                Ok(_) => {}
                Err(error) => drop(self.errors.insert(key, error)),
            }
        }
        self.memos.clear();
    }

    pub fn live(&self) -> LiveObjects {
        self.seen
            .iter()
            .map(|(key, seen)| (key.clone(), seen.live.clone()))
            .collect()
    }

    pub fn managed(&self) -> impl Iterator<Item = (&Key, &Seen)> + Clone {
        let all = self.seen.iter().map(|(key, seen)| (key, &**seen));
        all.filter(|(_, seen)| seen.is_managed)
    }

    pub fn first_error(&self) -> Option<String> {
        self.errors
            .iter()
            .next()
            .map(|(key, error)| format!("cannot read {key}: {error}"))
    }
}

async fn read(
    context: &Context<'_>,
    key: &Key,
    before: Option<Box<Seen>>,
) -> Result<Option<Box<Seen>>, Error> {
    let cluster = context.cluster();
    let Some(entry) = cluster.observe(key).await? else {
        return Ok(None);
    };
    let memo = match before {
        Some(before) if Arc::ptr_eq(&before.entry, &entry) => return Ok(Some(before)),
        before => before
            .map(|before| before.memo.after_change())
            .unwrap_or_default(),
    };
    let Some(object) = cluster.object(key, &entry, "").await? else {
        return Ok(None);
    };
    let owner = context.config.settings.tracking.owner(&object);
    Ok(Some(Box::new(Seen {
        live: Arc::new(live(context, &object, &entry)),
        is_managed: owner == Some(&context.instance)
            && object.list_at(&["metadata", "ownerReferences"]).is_empty(),
        owner: owner.map(Into::into),
        ignore_extraneous: SyncOptions::of(&object, COMPARE_OPTIONS).has("IgnoreExtraneous"),
        // An application that manages itself would otherwise wait on its own health.
        ignore_health: object.annotation(IGNORE_HEALTH_CHECK) == Some("true")
            || context.is_itself(object.uid()),
        urls: summary::urls(&object),
        entry,
        memo,
    })))
}

pub(crate) fn health(context: &Context, object: &Object) -> Result<Option<Health>, String> {
    let ready = if context.departures.has(Departure::ReadyConditionHealth) {
        ReadyCondition::Use
    } else {
        ReadyCondition::Ignore
    };
    context.config.assess(object, ready)
}

fn live(context: &Context, object: &Object, entry: &Entry) -> Live {
    Live {
        version: object.version().into(),
        uid: object.uid().into(),
        resource_version: object.resource_version().into(),
        created: object
            .str_at(&["metadata", "creationTimestamp"])
            .parse()
            .unwrap_or_default(),
        traits: Traits::of(object),
        deleting: object.is_being_deleted() || (entry.deleting && *entry.uid == *object.uid()),
        health: health(context, object),
        health_is_current: context.departures.has(Departure::NoWavePause)
            && reports_freshness(object),
        run: object.annotation(HOOK_RUN).map(Into::into),
        held: object
            .finalizers()
            .any(|finalizer| finalizer == HOOK_FINALIZER),
    }
}
