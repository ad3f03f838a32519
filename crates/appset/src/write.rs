//! Creating, updating, syncing and deleting a set's Applications.

use std::{collections::BTreeMap, time::Duration};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tiphys_cluster::{Error, Patch};
use tiphys_model::names::DEPENDS_ON;
use tiphys_policy::ordering;

use crate::{
    children::Child,
    document::MANAGER,
    pass::Pass,
    plan::Plan,
    progress,
    status::Reason,
    update::{owner_reference, setting},
    wanted::Wanted,
};

pub(crate) const CONCURRENCY: usize = 16;
/// More writes of one sort than this get one Event together.
const MAX_EVENTS: usize = 10;

pub(crate) struct Written<'a> {
    /// By the Application's name.
    pub mistakes: BTreeMap<&'a str, String>,
    pub reason: Option<Reason>,
    /// False if something had changed meanwhile, and another pass is needed.
    pub is_complete: bool,
}

struct Job<'a> {
    wanted: &'a Wanted,
    reason: Reason,
    /// `None` to create it.
    patch: Option<Value>,
}

impl Pass<'_> {
    pub async fn write<'w>(
        &mut self,
        plan: &Plan<'w>,
        all: &'w [Wanted],
        starts: &[String],
    ) -> Written<'w> {
        let job = |wanted, reason, patch| Job {
            wanted,
            reason,
            patch,
        };
        let mut jobs = Vec::from_iter(plan.creates.iter().map(|it| job(*it, Reason::Create, None)));
        let updates = plan.updates.iter();
        jobs.extend(
            updates.map(|(it, update)| job(*it, Reason::Update, Some(update.patch.clone()))),
        );
        let is_updated = |name: &String| plan.updates.iter().any(|(it, _)| it.name == *name);
        for wanted in all
            .iter()
            .filter(|it| starts.binary_search(&it.name).is_ok())
        {
            let child = self.memory.children.by_name.get(&wanted.name);
            if let Some(patch) = child.and_then(|child| sync_request(child, wanted))
                && !is_updated(&wanted.name)
            {
                jobs.push(job(wanted, Reason::Sync, Some(patch)));
            }
        }

        let (controller, namespace) = (&self.sets.controller, &self.name.namespace);
        let (connection, resource) = (
            controller.connection(),
            controller.mirrors().applications.resource(),
        );
        let owners = &json!([owner_reference(&self.document.metadata)]);
        // A reply that is `Ok(Err(_))` has the Application that was in the way, if it is known.
        let send = |mut job: Job<'w>| async move {
            let name = &job.wanted.name;
            let reply = match job.patch.take().map(Patch::Json) {
                Some(patch) => {
                    connection
                        .patch(resource, namespace, name, &patch, MANAGER)
                        .await
                }
                None => {
                    let mut object = job.wanted.object.unpack();
                    object.set(&["metadata", "ownerReferences"], owners.clone());
                    connection.create(resource, &object, MANAGER).await
                }
            };
            let reply = match (reply, job.reason) {
                (Err(error), Reason::Create) if error.is_conflict() => {
                    connection.get(resource, namespace, name).await.map(Err)
                }
                (Err(error), Reason::Update | Reason::Sync) if is_overtaken(&error) => {
                    Ok(Err(None))
                }
                (reply, _) => reply.map(Ok),
            };
            (job, reply)
        };
        let mut written = Written {
            mistakes: BTreeMap::new(),
            reason: None,
            is_complete: true,
        };
        let mut done = Vec::new();
        let _many = (plan.creates.len() > CONCURRENCY).then(|| controller.expect_applications());
        let send_all = |jobs| stream::iter(jobs).map(send).buffer_unordered(CONCURRENCY);
        let mut replies = stream::iter(Vec::from_iter(
            in_order(jobs, all, namespace).into_iter().map(send_all),
        ))
        .flatten()
        .boxed();
        while let Some((Job { wanted, reason, .. }, reply)) = replies.next().await {
            match reply {
                Ok(Ok(object)) => {
                    self.memory.children.take_reply(object, Some(wanted.digest));
                    done.push((reason, wanted.name.as_str()));
                }
                Ok(Err(other)) => {
                    other
                        .into_iter()
                        .for_each(|it| self.memory.children.take_reply(it, None));
                    written.is_complete = false;
                    self.outlook.wake_in(Duration::ZERO);
                }
                Err(error) => {
                    let message = wanted.blame(&error);
                    (self.memory.refused)
                        .insert(wanted.name.clone(), (wanted.digest, message.clone()));
                    written.mistakes.insert(&wanted.name, message);
                    written.reason = Some(reason);
                }
            }
        }
        drop(replies);
        for (sort, verb) in [
            (Reason::Create, "Created"),
            (Reason::Update, "Updated"),
            (Reason::Sync, "Syncing"),
        ] {
            let names = done.iter().filter(|(reason, _)| *reason == sort);
            self.tell(verb, &Vec::from_iter(names.map(|(_, name)| *name)));
        }
        written
    }

    pub fn tell(&self, verb: &'static str, names: &[&str]) {
        let tell = |what: String| {
            (self.sets.controller).tell_of_set(
                &self.document.metadata,
                verb,
                &format!("{verb} {what}"),
            );
        };
        if names.len() > MAX_EVENTS {
            tracing::info!(set = self.name.name, apps = names.join(" "), "{verb}");
            return tell(format!("{} Applications", names.len()));
        }
        (names.iter()).for_each(|name| tell(format!("Application {name}")));
    }
}

/// In batches, dependencies first: a dependent with its new spec must not find them ready at their old.
fn in_order<'w>(jobs: Vec<Job<'w>>, all: &[Wanted], namespace: &str) -> Vec<Vec<Job<'w>>> {
    let id = |wanted: &Wanted| format!("{namespace}/{}", wanted.name);
    let named = |wanted: &Wanted| {
        let object = (wanted.object.mentions(&[DEPENDS_ON])).then(|| wanted.object.unpack())?;
        let named = ordering::parse(object.annotation(DEPENDS_ON)?, namespace).ok()?;
        Some((id(wanted), named))
    };
    if jobs.len() < 2 {
        return vec![jobs];
    }
    let named = BTreeMap::from_iter(all.iter().filter_map(named));
    let depths = ordering::depths(&named);
    let mut batches = BTreeMap::<Option<usize>, Vec<Job>>::new();
    for job in jobs {
        let depth = depths.get(id(job.wanted).as_str()).copied();
        batches.entry(depth).or_default().push(job);
    }
    batches.into_values().collect()
}

fn is_overtaken(error: &Error) -> bool {
    error.is_conflict() || error.is_not_found()
}

/// It conflicts unless the status that was judged is still the latest.
fn sync_request(child: &Child, wanted: &Wanted) -> Option<Value> {
    let stored = child.stored.unpack();
    let app = child.stored.parse().ok()?;
    let operation = progress::operation(&app, &child.facts()?.revisions, wanted.prunes);
    Some(setting(&stored, vec![("/operation", json!(operation))]))
}
