//! The task that looks after one application, and what it remembers between passes.

mod prepare;

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use tiphys_manifest::{Object, Packed};
use tiphys_metrics::App as Meter;
use tiphys_shard::{Hold, Shard};

use crate::{
    context::Context,
    desired::Desired,
    document::{Document, Interrupted},
    fleet::{Contact, Link, Registration},
    gate::Urgency,
    observe::Observations,
    ordering::Subscription,
    pass::{Loaded, Outlook, Pass},
    place::Stay,
    polling::Polling,
    registry::Mailbox,
    rollback::Head,
    shared::Shared,
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// An application whose objects never stop changing is looked at no more often than this.
const MIN_PERIOD: Duration = Duration::from_millis(50);
/// A pass costs by the objects, so a large application rests for longer, or it would take a core.
const PERIOD_PER_OBJECT: Duration = Duration::from_micros(200);
const MAX_PERIOD: Duration = Duration::from_secs(1);

/// Only ever a cache: a restart loses it and nothing else.
#[derive(Default)]
pub(crate) struct Memory {
    uid: String,
    /// What the spec's sources last came to.
    pub desired: Option<Arc<Desired>>,
    /// What the running operation syncs to.
    pub syncing: Option<Arc<Desired>>,
    pub observations: Observations,
    /// When the pause after the last apply ends.
    pub settling_until: Option<Timestamp>,
    pub stay: Stay,
    pub head: Option<Box<Head>>,
    /// To the applications that it waits for, or might.
    pub subscription: Option<Box<Subscription>>,
    polling: Polling,
    /// Until the sources are first resolved: when the application became this replica's. An older
    /// answer could make automation undo what the last one synced.
    taken_over: Option<Instant>,
}

pub(crate) struct Actor {
    pub shared: Arc<Shared>,
    pub mailbox: Arc<Mailbox>,
    pub namespace: String,
    pub name: String,
    pub instance: String,
}

/// The part of a pass that waits on Git and the renderers, and so takes no slot at the gate.
struct Prepared {
    loaded: Loaded,
    /// What would lift the pin failed to render, and may not the next time.
    retry: bool,
    urgency: Urgency,
    generation: u64,
    registration: Result<Arc<Registration>, String>,
    link: Arc<Link>,
    outage: Option<String>,
}

impl Actor {
    /// Runs until the application is gone, or is another replica's.
    pub async fn run(self, hold: Hold) {
        let (shared, mut next) = (&self.shared, Some(hold));
        while let Some(hold) = next.take() {
            let mut memory = Memory {
                taken_over: Some(hold.since),
                ..Memory::default()
            };
            let meter = Meter::new(&self.namespace, &self.name);
            while !hold.is_given_up() {
                let attend = Box::pin(self.attend(&mut memory, &meter));
                if hold.work(attend).await.is_some() {
                    return;
                }
            }
            memory.hand_over(&self.instance);
            shared.registry.remove_if(&self.instance, || {
                next = shared.shards.hold(Shard::of(&self.namespace, &self.name));
                next.is_none()
            });
        }
    }

    /// By a status that our watch has yet to bring up to date, a hook could run again.
    async fn catch_up(&self) {
        let is_busy = |app: Object| app.is_being_deleted() || !app.at(&["operation"]).is_null();
        let applications = &self.shared.applications;
        self.shared.await_watches().await;
        while self.shared.shards.standing().has_had_peers
            && self.stored().is_some_and(|app| is_busy(app.unpack()))
            && let Err(error) = applications.fetch(&self.namespace, &self.name).await
        {
            tracing::warn!(app = self.instance, "{error}");
            tokio::time::sleep(FIRST_RETRY).await;
        }
    }

    /// Runs until the application is gone.
    async fn attend(&self, memory: &mut Memory, meter: &Meter) {
        self.catch_up().await;
        let mut retry_pause = FIRST_RETRY;
        loop {
            let started = tokio::time::Instant::now();
            let Some(stored) = self.stored() else {
                // An application with no finalizer may vanish while a hook of its is held.
                std::mem::take(memory).leave(&self.instance);
                if self
                    .shared
                    .registry
                    .remove_if(&self.instance, || self.stored().is_none())
                {
                    return self.shared.projects.review.notify_one();
                }
                continue;
            };
            let pass = self.measured(meter, Box::pin(self.pass(&stored, memory)));
            let outlook = match AssertUnwindSafe(pass).catch_unwind().await {
                Ok(Ok(outlook)) => outlook,
                Ok(Err(Interrupted::Changed)) => Outlook {
                    wake_at: Some(Timestamp::now()),
                    retry: false,
                },
                Ok(Err(Interrupted::Gone)) => Outlook::default(),
                Ok(Err(error)) => {
                    tracing::warn!(app = self.instance, "{error}");
                    Outlook {
                        wake_at: None,
                        retry: true,
                    }
                }
                Err(_) => {
                    tracing::error!(
                        app = self.instance,
                        "reconciling panicked; this is a bug in Tiphys"
                    );
                    *memory = Memory::default();
                    Outlook {
                        wake_at: None,
                        retry: true,
                    }
                }
            };
            drop(stored);
            let until = |time: Timestamp| {
                Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
            };
            let pause = outlook
                .wake_at
                .map(until)
                .into_iter()
                .chain(outlook.retry.then_some(retry_pause))
                .min();
            retry_pause = if outlook.retry {
                LAST_RETRY.min(retry_pause * 2)
            } else {
                FIRST_RETRY
            };
            match pause {
                Some(pause) => {
                    drop(tokio::time::timeout(pause, self.mailbox.wake.notified()).await)
                }
                None => self.mailbox.wake.notified().await,
            }
            let period = PERIOD_PER_OBJECT.mul_f64(memory.observations.seen.len() as f64);
            tokio::time::sleep_until(started + period.clamp(MIN_PERIOD, MAX_PERIOD)).await;
        }
    }

    fn stored(&self) -> Option<Packed> {
        self.shared.stored(&self.namespace, &self.name)
    }

    async fn pass(&self, stored: &Packed, memory: &mut Memory) -> Result<Outlook, Interrupted> {
        let preparing = self
            .shared
            .gate
            .ahead_of_bystanders(Box::pin(self.prepare(stored, memory)));
        let prepared = self.unless_changed(stored, Box::pin(preparing)).await?;
        let Some(prepared) = prepared else {
            return Ok(Outlook::default());
        };
        let prepared = &prepared;
        let work = move || async move {
            if self.stored().as_ref() != Some(stored)
                || self.shared.config().generation != prepared.generation
            {
                return Err(Interrupted::Changed);
            }
            let document = Document::new(stored.unpack())?;
            let mut context = Context::new(&self.shared, &document.app);
            context.place.take(prepared.link.clone());
            if context.place.registration != prepared.registration
                || context.place.outage != prepared.outage
            {
                return Err(Interrupted::Changed);
            }
            let deleted_at = document.app.metadata.deletion_timestamp;
            let mut pass = Pass {
                context: &context,
                document,
                memory,
                outlook: Outlook::default(),
            };
            match deleted_at {
                Some(deleted_at) => pass.delete(&prepared.loaded, deleted_at).await?,
                None => pass.reconcile(&prepared.loaded).await?,
            }
            pass.outlook.retry |=
                pass.memory.observations.has_unwatched && prepared.outage.is_none();
            pass.outlook.retry |= prepared.retry;
            Ok(pass.outlook)
        };
        let (gate, Prepared { link, urgency, .. }) = (&self.shared.gate, prepared);
        let turn = async {
            match &link.gate {
                Some(own) => gate.run_at(own, *urgency, work).await,
                None => gate.run(*urgency, work).await,
            }
        };
        // When the cluster goes the pass is dropped, as by a restart, and an operation resumes later.
        tokio::select! {
            biased;
            () = link.until_not(&Contact::Ready), if prepared.outage.is_none() => {
                Err(Interrupted::Changed)
            }
            outlook = turn => outlook,
        }
    }

    /// Gives up waiting for a slow repository when the application is edited, stopped or deleted.
    async fn unless_changed<T>(
        &self,
        stored: &Packed,
        mut work: impl Future<Output = Result<T, Interrupted>> + Unpin,
    ) -> Result<T, Interrupted> {
        let mut was_woken = false;
        let result = loop {
            tokio::select! {
                biased;
                result = &mut work => break result,
                () = self.mailbox.wake.notified() => was_woken = true,
            }
            if self.stored().as_ref() != Some(stored) {
                break Err(Interrupted::Changed);
            }
        };
        if was_woken {
            self.mailbox.wake.notify_one();
        }
        result
    }
}
