//! Noticing a controller that has no Pod here, by its writes to Applications.
//!
//! It has our field manager, but it moves `status.reconciledAt` at each of its polls. In a shard of
//! this process, nothing else does that.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tiphys_manifest::{Digest, Object};
use tiphys_model::{Application, Time};
use tokio::time::Instant;

use super::Claims;
use crate::Controller;

/// An older time is from a backup. It also allows for another machine's clock.
const FRESH: Duration = Duration::from_secs(120);
/// Writes that come closer together may be the last of the replica that had the shard before.
const MIN_GAP: Duration = Duration::from_secs(2);
/// Argo CD's default, with its jitter.
const USUAL_POLL: Duration = Duration::from_secs(180);
const MIN_QUIET: Duration = Duration::from_secs(6);

/// By namespace and name: the last `reconciledAt` that this process has sent.
#[derive(Default)]
pub(crate) struct Written(Mutex<HashMap<(String, String), Time>>);

impl Written {
    /// Before the request, since the watch may tell of it before the reply comes.
    pub fn note(&self, app: &Application) {
        let name = (app.metadata.namespace.clone(), app.metadata.name.clone());
        self.0
            .lock()
            .extend(app.status.reconciled_at.map(|time| (name, time)));
    }
}

struct Sighting {
    reconciled_at: Option<Time>,
    /// Of all the rest. It is only worked out while the namespace is contested.
    rest: Option<Digest>,
    /// When someone else was first seen to move the time.
    suspected: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Writes {
    apps: HashMap<(String, String), Sighting>,
    /// By namespace: the Application that showed it, and when the rival last wrote.
    contested: HashMap<String, (String, Instant)>,
    /// The namespaces of the other controllers that have written a status.
    pub other_homes: BTreeSet<String>,
}

/// A rival that has written nothing for this long has gone.
fn quiet(controller: &Controller) -> Duration {
    let settings = controller.settings();
    let poll = settings.poll_period.filter(|period| !period.is_zero());
    let poll = poll.map_or(USUAL_POLL, |period| {
        period.saturating_add(settings.poll_jitter)
    });
    poll.saturating_mul(2).max(MIN_QUIET)
}

fn rest_of(mut app: Object) -> Digest {
    app.remove(&["status", "reconciledAt"]);
    app.remove(&["metadata", "resourceVersion"]);
    app.remove(&["metadata", "generation"]);
    Digest::of_json(&app)
}

/// Without building the status, which may be long.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct View {
    status: StatusView,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatusView {
    reconciled_at: Option<Time>,
    controller_namespace: String,
}

impl Writes {
    /// Takes in an Application as it is now. Returns whether that may have shown a new rival.
    pub fn observe(&mut self, controller: &Controller, namespace: &str, name: &str) -> bool {
        let (shared, key) = (&controller.shared, (namespace.to_owned(), name.to_owned()));
        let stored = shared.applications.get(namespace, name);
        let Some(stored) = stored.filter(|_| controller.serves(namespace)) else {
            self.apps.remove(&key);
            shared.rivals.written.0.lock().remove(&key);
            return false;
        };
        let View { status } = stored.parse().unwrap_or_default();
        let (time, home) = (status.reconciled_at, status.controller_namespace);
        let mut is_news = !home.is_empty()
            && home != shared.namespace
            && self.other_homes.len() < super::MAX_OTHER_HOMES
            && self.other_homes.insert(home);
        let is_contested = self.contested.contains_key(namespace);
        let mut now = Sighting {
            reconciled_at: time,
            rest: is_contested.then(|| rest_of(stored.unpack())),
            suspected: None,
        };
        if let Some(before) = self.apps.get(&key) {
            let is_fresh = |it: Time| {
                Timestamp::now()
                    .duration_since(it.timestamp())
                    .unsigned_abs()
                    < FRESH
            };
            let has_moved = time != before.reconciled_at
                && time.is_some_and(is_fresh)
                && time > shared.rivals.written.0.lock().get(&key).copied();
            if let Some((_, last)) = self.contested.get_mut(namespace) {
                // Another replica may be writing now, but none writes the time alone.
                if has_moved && before.rest.is_none_or(|it| Some(it) == now.rest) {
                    *last = Instant::now();
                }
            } else if controller.owns(namespace, name) && !controller.cedes(namespace) {
                now.suspected = (before.suspected).filter(|at| at.elapsed() < quiet(controller));
                if has_moved && now.suspected.get_or_insert_with(Instant::now).elapsed() > MIN_GAP {
                    (self.contested).insert(namespace.into(), (name.into(), Instant::now()));
                    is_news = true;
                }
            }
        }
        self.apps.insert(key, now);
        is_news
    }

    pub fn claims(&mut self, controller: &Controller) -> Claims {
        let quiet = quiet(controller);
        self.contested.retain(|_, (_, last)| last.elapsed() < quiet);
        let claim = |(namespace, (name, _)): (&String, &(String, Instant))| {
            let reason = format!(
                "another controller, such as an Argo CD outside this cluster, writes the status of the Application {namespace}/{name}. Stop it, and Tiphys goes on {} s after its last write, or when restarted",
                quiet.as_secs()
            );
            (namespace.clone(), reason)
        };
        self.contested.iter().map(claim).collect()
    }
}
