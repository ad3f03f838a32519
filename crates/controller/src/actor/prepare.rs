//! The first part of a pass: connecting, resolving and rendering.

use std::{sync::Arc, time::Instant};

use tiphys_manifest::Packed;
use tiphys_model::{Phase, names::*};
use tiphys_render::Cache;
use tiphys_source::Freshness;
use tiphys_sync::deletion;

use super::{Actor, Memory, Prepared};
use crate::{
    context::Context,
    desired::Desired,
    document::{Document, Interrupted},
    fleet::asks_to_be_skipped,
    gate::Urgency,
    observe::Observations,
    pass::Loaded,
    polling::Polling,
};

impl Actor {
    /// `None` if the application asks to be left alone.
    pub(super) async fn prepare(
        &self,
        stored: &Packed,
        memory: &mut Memory,
    ) -> Result<Option<Prepared>, Interrupted> {
        let asked_at = Instant::now();
        let (app, own_sources) = Document::new(stored.unpack())
            .map(|document| (Box::new(document.app), document.own_sources))?;
        if memory.uid != app.metadata.uid {
            memory.leave(&self.instance);
            *memory = Memory {
                uid: app.metadata.uid.clone(),
                taken_over: memory.taken_over,
                ..Memory::default()
            };
        }
        let mut context = Context::new(&self.shared, &app);
        self.mailbox.set_server(context.place.server());
        crate::metrics::describe(&app, context.place.server());
        let is_skipped = asks_to_be_skipped(app.metadata.annotation(SKIP_RECONCILE))
            || (context.place.registration.as_ref()).is_ok_and(|to| to.is_skipped)
            || self.shared.rivals.has(&self.namespace);
        if is_skipped {
            memory.stay.unresolved_since = None;
            memory.release(&self.instance);
            return Ok(None);
        }
        memory.settle(&context, &app);
        let refresh = app.metadata.annotation(REFRESH);
        let state = app.status.operation_state.as_ref();
        let has_operation = app.operation.is_some();
        let is_requested = has_operation && state.is_none_or(|state| state.phase.is_finished());
        let is_deleted = app.metadata.deletion_timestamp.is_some();
        let is_manual =
            (app.operation.as_ref()).is_some_and(|operation| !operation.initiated_by.automated);
        let is_awaited = refresh.is_some() || is_manual || is_deleted;
        let mut urgency = Urgency::Routine;

        let refusals = context.refusals(&app);
        if refusals.is_empty() || is_deleted || has_operation {
            Box::pin(context.place.connect(&self.shared)).await;
            memory.hold(&context);
        } else {
            memory.release(&self.instance);
        }
        let (repositories, mailbox) = (&self.shared.repositories, &*self.mailbox);
        // Even if the project has come to refuse the old sources, new ones must lift the pin.
        let awaited = context.awaited(&own_sources, &app);
        let mut remotes = context.remotes();
        remotes.retain(|_| refusals.is_empty());
        remotes.extend(context.remotes_of(awaited));
        if remotes.is_empty() {
            memory.polling = Polling::default();
        } else {
            (memory.polling).set_sources(&remotes, repositories, mailbox);
        }
        // A manual sync looks at the repository afresh, so that automation cannot follow it
        // with an older commit that the last poll still shows.
        let freshness = if refresh.is_some() || is_requested {
            Freshness::AsOf(asked_at)
        } else {
            (memory.taken_over).map_or(Freshness::Cached, Freshness::AsOf)
        };
        let is_stopping = state.is_some_and(|state| state.phase == Phase::Terminating);
        let (mut awaited_inputs, mut retry) = (Vec::new(), false);
        if awaited.is_empty() || is_stopping {
            memory.head = None;
        } else {
            Box::pin(context.place.connect(&self.shared)).await;
            (awaited_inputs, retry) =
                Box::pin(memory.load_head(&context, awaited, freshness)).await;
        }
        let loaded = if is_stopping
            || (is_deleted && deletion::pending_hooks(&app.metadata.finalizers).is_none())
        {
            Loaded::NotNeeded
        } else if !refusals.is_empty() {
            Loaded::Refused(refusals)
        } else if let Some(cause) = &context.place.outage {
            Loaded::Away(cause.clone())
        } else {
            let cache = if refresh == Some("hard") {
                Cache::Bypass
            } else {
                Cache::Use
            };
            if cache == Cache::Bypass {
                memory.observations = Observations::default();
            }
            // Every application may wait here at once.
            drop((app, own_sources, remotes));
            let _counted = context.place.link.count_render();
            let order = context.order(freshness, cache);
            let loaded = Desired::load(&context, order, &[&memory.desired]).await;
            memory.taken_over = None;
            let (inputs, footprints) = match &loaded {
                Ok(desired) => (&desired.remote_inputs, desired.footprints.clone()),
                Err(failure) => (&failure.remote_inputs, Arc::default()),
            };
            *mailbox.footprints.lock() = footprints;
            let remotes = (inputs.iter().map(|input| &input.remote)).chain(&awaited_inputs);
            (memory.polling).set_remote_inputs(remotes, repositories, mailbox);
            match loaded {
                Err(failure) => Loaded::Failed(failure),
                Ok(desired) => {
                    match &memory.desired {
                        Some(before) if Arc::ptr_eq(before, &desired) => {}
                        Some(before) if before.digest() != desired.digest() => {
                            urgency = Urgency::Urgent;
                        }
                        Some(before) if before.revisions != desired.revisions && !has_operation => {
                            urgency = Urgency::Bystander;
                        }
                        _ => {}
                    }
                    *mailbox.desired.lock() = Arc::downgrade(&desired);
                    if urgency == Urgency::Urgent || memory.desired.is_none() {
                        self.shared.share_declared(&self.instance);
                    }
                    memory.desired = Some(desired.clone()).filter(|_| !is_deleted);
                    if !has_operation || is_requested {
                        memory.declare(&context, std::iter::empty());
                    }
                    Loaded::Desired(desired)
                }
            }
        };
        if is_deleted {
            memory.desired = None;
        }
        if is_awaited {
            urgency = Urgency::Urgent;
        }
        Ok(Some(Prepared {
            loaded,
            retry,
            urgency,
            generation: context.config.generation,
            registration: context.place.registration,
            link: context.place.link,
            outage: context.place.outage,
        }))
    }
}
