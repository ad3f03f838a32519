//! The two things that are written to an application: the annotation, and the condition.

use std::time::{Duration, Instant};

use serde_json::json;
use tiphys_cluster::{Error, Patch};
use tiphys_controller::Notice;

use super::Actor;
use crate::{ledger::NOTIFIED, subscription::Route};

/// The name that Argo CD's notifications controller writes under.
const MANAGER: &str = "argocd-notifications";
const FIRST_WRITE_PAUSE: Duration = Duration::from_secs(1);
const LAST_WRITE_PAUSE: Duration = Duration::from_secs(60);

impl Actor {
    /// Stores what has been sent, and what is wrong.
    pub(super) async fn write(&mut self) {
        let Some(uid) = self.last.as_ref().map(|last| last.uid.clone()) else {
            return;
        };
        if self.next_write.is_some_and(|(at, _)| at > Instant::now()) {
            return;
        }
        let saved = self.save(&uid).await;
        self.save_failure =
            (saved.as_ref().err()).map(|it| format!("cannot store {NOTIFIED}: {it}"));
        let Err(error) = saved.and(self.post().await) else {
            self.next_write = None;
            return;
        };
        let pause = self
            .next_write
            .map(|(_, pause)| LAST_WRITE_PAUSE.min(pause * 2));
        if pause.is_none() {
            tracing::warn!(
                app = &*self.id,
                "cannot store the state of notifications: {error}"
            );
        }
        let pause = pause.unwrap_or(FIRST_WRITE_PAUSE);
        self.next_write = Some((Instant::now() + pause, pause));
    }

    async fn save(&mut self, uid: &str) -> Result<(), Error> {
        if self.outbox.ledger.is_saved() {
            return Ok(());
        }
        let annotations = json!({NOTIFIED: self.outbox.annotation()});
        // Not by its version, which a sync keeps changing. No one else writes the annotation.
        let patch = Patch::Merge(json!({"metadata": {"uid": uid, "annotations": annotations}}));
        let (controller, (namespace, name)) = (&self.notifier.controller, self.name());
        let resource = controller.mirrors().applications.resource();
        let _turn = self.notifier.writes.acquire().await;
        let version = match (controller
            .connection()
            .patch(resource, namespace, name, &patch, MANAGER))
        .await
        {
            Ok(app) => app.resource_version().parse().unwrap_or(0),
            // Its last version is yet to come.
            Err(error) if error.is_not_found() => u64::MAX,
            Err(error) => return Err(error),
        };
        self.outbox.ledger.mark_saved(version);
        Ok(())
    }

    async fn post(&mut self) -> Result<(), Error> {
        // A mistake in the settings is told once, and not again for each message that it stops.
        let failures = self.outbox.failures();
        let failures = failures.filter(|(_, failure)| !self.problems.contains(&failure.text));
        let failures = failures.map(|(Route { trigger, to, .. }, failure)| {
            format!("{trigger} was not delivered to {to}: {}", failure.text)
        });
        let problems = self.problems.iter().chain(&self.save_failure).cloned();
        let messages = Vec::from_iter(problems.chain(failures).filter(|_| !self.is_ceded));
        let kind = Notice::Notification;
        // Whoever writes the status whole may have dropped the condition.
        let has_any = (self.last.as_ref()).is_some_and(|last| last.app.mentions(&[kind.as_str()]));
        if (messages.is_empty() && self.posted.is_none() || self.posted.as_ref() == Some(&messages))
            && has_any != messages.is_empty()
        {
            return Ok(());
        }
        let (namespace, name) = self.name();
        if !self.notifier.is_enabled(namespace) || self.notifier.controller.cedes(namespace) {
            return Ok(());
        }
        let _turn = self.notifier.writes.acquire().await;
        (self
            .notifier
            .controller
            .post_notice(namespace, name, kind, &messages))
        .await?;
        self.posted = Some(messages);
        Ok(())
    }
}
