//! The leader's part: giving each Application that needs one a task, and waking those.

use std::{
    collections::{BTreeSet, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use tiphys_cluster::Term;
use tiphys_controller::Notice;
use tiphys_manifest::Packed;
use tiphys_model::{Condition, Metadata, images::GROUP};
use tokio::{task::JoinSet, time::sleep_until};

use crate::{
    Images,
    actor::Actor,
    board::{Board, Entry, Key},
    config::Settings,
    follow::Known,
    images::CHECK,
};

/// Changes wait this long for others, with which they then share their look-ups.
const BURST: Duration = Duration::from_millis(100);
const RETRY_SCAN: Duration = Duration::from_secs(5);

/// The parts of an Application that matter here.
#[derive(Deserialize)]
struct Outline<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: &'a RawValue,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    summary: Summary,
    source_type: String,
    source_types: Vec<String>,
    sync: Option<IgnoredAny>,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    images: Vec<String>,
}

/// What has changed since the last review.
#[derive(Default)]
struct Backlog {
    due: Option<Instant>,
    apps: BTreeSet<Key>,
    has_all: bool,
}

impl Backlog {
    fn add(&mut self, app: Option<Key>) {
        self.due.get_or_insert_with(|| Instant::now() + BURST);
        self.has_all |= app.is_none();
        self.apps.extend(app);
    }
}

impl Images {
    pub(crate) async fn lead(self: &Arc<Self>) {
        /// The tasks end with this call.
        struct Forget<'a>(&'a Images);
        impl Drop for Forget<'_> {
            fn drop(&mut self) {
                *self.0.board.lock() = Board::default();
                self.0.commits.clear();
            }
        }
        let _forget = Forget(self);
        futures::join!(self.dispatch(), self.push_commits(), self.keep_statuses());
    }

    async fn dispatch(self: &Arc<Self>) {
        let (mirrors, mut tasks) = (self.controller.mirrors(), JoinSet::new());
        let (mut apps, mut known) = (mirrors.applications.subscribe(), self.known.subscribe());
        let (mut projects, mut logins) = (
            mirrors.projects.subscribe(),
            mirrors.repositories.subscribe(),
        );
        let mut rivals = self.controller.add_on_rivals();
        let (mut backlog, mut settings) = (Backlog::default(), None::<Arc<Settings>>);
        let (mut checked, mut retried) = (Instant::now(), Instant::now());
        backlog.add(None);
        loop {
            let is_used = !self.board.lock().apps.is_empty();
            let interval = settings.as_ref().and_then(|it| it.interval);
            tokio::select! {
                app = apps.recv() => match app.as_deref().map(|it| it.split_once('/')) {
                    Ok(Some((namespace, name))) if self.may_concern(namespace, name, is_used) => {
                        backlog.add(Some((namespace.into(), name.into())));
                    }
                    Ok(_) => {}
                    Err(_) => backlog.add(None),
                },
                _ = known.changed() => backlog.add(None),
                () = at(backlog.due) => {
                    // Until all is known again, which brings a review of everything.
                    let (current, backlog) = (known.borrow().clone(), std::mem::take(&mut backlog));
                    if current.is_whole() {
                        let now = Instant::now();
                        self.review(&current, backlog, now, &mut tasks);
                        let before = std::mem::replace(&mut settings, current.settings);
                        if !is_used || !before.zip(settings.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a, b)) {
                            self.board.lock().check_all(now);
                            checked = now;
                        }
                    }
                }
                () = at(interval.filter(|_| is_used).map(|it| checked + it)) => {
                    checked = Instant::now();
                    self.board.lock().check_all(checked);
                }
                () = at(is_used.then(|| retried + RETRY_SCAN)) => {
                    retried = Instant::now();
                    self.board.lock().retry(Some(retried));
                }
                _ = projects.recv() => self.board.lock().retry(None),
                _ = logins.recv() => if is_used {
                    self.controller.reload_keyring();
                    self.board.lock().retry(None);
                },
                _ = rivals.changed() => {
                    self.board.lock().check_all(Instant::now());
                    self.statuses_due.notify_one();
                }
                Some(_) = tasks.join_next() => {}
            }
        }
    }

    /// Cheap, since it is asked about every change of every Application.
    fn may_concern(&self, namespace: &str, name: &str, is_used: bool) -> bool {
        let has_updaters = (self.known.borrow().updaters.as_ref()).is_some_and(|it| !it.is_empty());
        let stored = || self.controller.mirrors().applications.get(namespace, name);
        has_updaters
            || (is_used && (self.board.lock().apps).contains_key(&(namespace.into(), name.into())))
            || stored().is_some_and(|it| has_traces(&it))
    }

    fn review(
        self: &Arc<Self>,
        known: &Known,
        backlog: Backlog,
        now: Instant,
        tasks: &mut JoinSet<()>,
    ) {
        let mut apps = backlog.apps;
        if backlog.has_all {
            apps.extend(self.board.lock().apps.keys().cloned());
            let all = self.controller.mirrors().applications.names().into_iter();
            apps.extend(all.filter(|(namespace, name)| self.may_concern(namespace, name, false)));
        }
        for app in apps {
            let Some(actor) = self.assign(known, app, now) else {
                continue;
            };
            let term = Term::current();
            tasks.spawn(async move {
                if let Some(term) = term {
                    term.run(actor.run()).await;
                }
            });
        }
        if backlog.has_all {
            let mut board = self.board.lock();
            board.updaters = known.updaters.as_deref().unwrap_or_default().to_vec();
            let names = board.updaters.iter();
            let names =
                HashSet::<Key>::from_iter(names.map(|it| (it.namespace.clone(), it.name.clone())));
            (board.tallies).retain(|key, _| key.1.is_empty() || names.contains(key));
            self.statuses_due.notify_one();
        }
    }

    /// Returns the Application's task if that is yet to be started.
    fn assign(self: &Arc<Self>, known: &Known, app: Key, now: Instant) -> Option<Actor> {
        let stored = self.controller.mirrors().applications.get(&app.0, &app.1);
        let json = stored.as_ref().map(Packed::to_json);
        let outline = (json.as_ref()).and_then(|it| serde_json::from_slice(it).ok());
        let outline: Option<&Outline> = outline.as_ref();
        let assignment = outline.and_then(|it| self.assignment(known, &it.metadata));
        let is_served = (known.settings.as_ref()).is_some_and(|it| self.serves(it, &app.0));
        let mut board = self.board.lock();
        let is_new = !board.apps.contains_key(&app);
        if is_new
            && assignment.is_none()
            && !(is_served && outline.is_some_and(Outline::has_notice))
        {
            return None;
        }
        let entry = (board.apps.entry(app.clone())).or_insert_with(|| Entry::new(now));
        if entry.orders.assignment.as_deref() != assignment.as_ref() {
            (entry.orders.assignment, entry.standing) = (assignment.map(Arc::new), None);
            entry.check(now);
            self.statuses_due.notify_one();
        }
        let request = outline.and_then(|it| it.metadata.annotation(CHECK));
        if request.is_some() && request != entry.request.as_deref() {
            (entry.request, entry.orders.is_insisted) = (request.map(Into::into), true);
            entry.check(now);
        }
        let fingerprint = outline.map_or(0, Outline::fingerprint);
        if std::mem::replace(&mut entry.fingerprint, fingerprint) != fingerprint {
            entry.wake.notify_one();
        }
        is_new.then(|| Actor::new(self.clone(), app, entry.wake.clone()))
    }
}

impl Outline<'_> {
    fn has_notice(&self) -> bool {
        (self.status.conditions.iter()).any(|it| it.kind == Notice::ImageUpdate.as_str())
    }

    fn fingerprint(&self) -> u64 {
        let (mut hasher, status) = (DefaultHasher::new(), &self.status);
        (&self.metadata.uid, self.spec.get(), &status.summary.images).hash(&mut hasher);
        (
            &status.source_type,
            &status.source_types,
            status.sync.is_some(),
        )
            .hash(&mut hasher);
        hasher.finish()
    }
}

/// Whether it may have our annotations or our condition.
fn has_traces(app: &Packed) -> bool {
    app.mentions(&[GROUP, Notice::ImageUpdate.as_str()])
}

/// Never, without a time.
pub(crate) async fn at(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
