//! What a rollout needs to know of Applications and repositories, and the sync that it asks for.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tiphys_controller::Controller;
use tiphys_manifest::{Digest, Packed};
use tiphys_model::{
    Application, HealthStatus, NameValue, Operation, Source, Spec, SyncCode,
    appset::{RolloutStatus, RolloutStep},
    names::{PIN, REFRESH, ROLLOUT_INITIATOR},
};
use tiphys_policy::automation;
use tiphys_render::remote_of;
use tiphys_source::{Freshness, Remote};

use crate::{
    children::Children,
    rollout::{self, Member, Rollout},
    status::abridged,
    wanted::Wanted,
};

/// The note in an operation that says which spec and revisions it rolls out.
const MARK: &str = "Rollout";
const CONCURRENCY: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Syncing {
    #[default]
    Idle,
    Requested,
    Running,
    /// The last sync, which was to the revisions of the comparison.
    Failed(String),
    /// The last sync failed at other revisions. What its hooks refused may still be live.
    FailedBefore,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub project: String,
    pub sources: Vec<Source>,
    /// Whether the status is about the present spec.
    pub is_compared: bool,
    /// A status does not say all of what it is about, so a new spec is written with a refresh.
    pub is_refreshing: bool,
    pub revisions: Vec<String>,
    pub sync: SyncCode,
    pub health: HealthStatus,
    pub syncing: Syncing,
    /// Whether the last sync was a rollout's, of the present spec and these revisions.
    pub was_rolled_out: bool,
    pub error: Option<String>,
    /// Whether it is paused or rolled back.
    pub is_pinned: bool,
}

impl Facts {
    pub fn of(stored: &Packed) -> Option<Self> {
        let app: Application = stored.parse().ok()?;
        let (spec, status) = (&app.spec, &app.status);
        let sync = status.sync.clone().unwrap_or_default();
        let revisions = match spec.has_source_list() {
            true => sync.revisions,
            false => vec![sync.revision],
        };
        let is_compared = sync.compared_to.is_some_and(|to| {
            let sources = if spec.has_source_list() {
                &to.sources
            } else {
                to.source.as_slice()
            };
            to.destination == spec.destination && sources == spec.all_sources()
        });
        let last = status.operation_state.as_ref();
        let syncing = match last {
            Some(last) if !last.phase.is_finished() => Syncing::Running,
            _ if app.operation.is_some() => Syncing::Requested,
            Some(last) if last.phase.is_failure() => {
                let result = last.sync_result.as_ref().map(|it| it.all_revisions());
                let asked = last.operation.sync.as_ref().map(|it| it.all_revisions());
                match result.or(asked) == Some(&revisions) {
                    true => Syncing::Failed(abridged(&last.message, 200)),
                    false => Syncing::FailedBefore,
                }
            }
            _ => Syncing::Idle,
        };
        let error = status
            .conditions
            .iter()
            .find(|it| it.kind.ends_with("Error"));
        Some(Self {
            project: spec.project_name().into(),
            sources: spec.all_sources().to_vec(),
            is_compared,
            is_refreshing: app.metadata.annotation(REFRESH).is_some(),
            sync: sync.status,
            health: status.health.status.unwrap_or_default(),
            syncing,
            was_rolled_out: last
                .is_some_and(|it| it.operation.info.contains(&mark(spec, &revisions))),
            error: error.map(|error| abridged(&error.message, 200)),
            is_pinned: app.metadata.annotation(PIN).is_some(),
            revisions,
        })
    }
}

fn mark(spec: &Spec, revisions: &[String]) -> NameValue {
    let digest = Digest::of_json(&(spec, revisions)).to_string();
    NameValue {
        name: MARK.into(),
        value: digest.chars().take(16).collect(),
    }
}

/// It names its revisions, so that a later commit cannot skip the earlier steps.
pub(crate) fn operation(app: &Application, revisions: &[String], prunes: bool) -> Operation {
    let mut operation = automation::full_sync(app, revisions, &Default::default());
    operation.initiated_by.username = ROLLOUT_INITIATOR.into();
    operation.retry.refresh = false;
    operation.info.push(mark(&app.spec, revisions));
    (operation.sync.iter_mut()).for_each(|request| request.prune = prunes);
    operation
}

/// The project, and the parts of a source that say what it names.
type Place<'a> = [&'a str; 5];

fn places(facts: &Facts) -> impl Iterator<Item = (Place<'_>, &Source)> {
    facts.sources.iter().map(|it| {
        let place = [
            &facts.project,
            &it.repo_url,
            &it.chart,
            &it.tag_prefix,
            &it.target_revision,
        ];
        (place.map(String::as_str), it)
    })
}

pub(crate) struct Survey<'a> {
    controller: &'a Controller,
    apps: Vec<(&'a Wanted, Option<&'a Facts>)>,
    remotes: HashMap<Place<'a>, Option<Remote>>,
}

impl<'a> Survey<'a> {
    /// `outdated` are those that have yet to get the wanted spec.
    pub fn new(
        controller: &'a Controller,
        wanted: &'a [Wanted],
        children: &'a Children,
        outdated: &HashSet<&str>,
    ) -> Self {
        let (mut apps, mut remotes, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
        for wanted in wanted.iter().filter(|wanted| seen.insert(&wanted.name)) {
            let child = children.by_name.get(&wanted.name);
            let child = child.filter(|it| !it.is_deleting && !outdated.contains(&*wanted.name));
            let facts = child.and_then(|child| child.facts());
            for (place, source) in facts.into_iter().flat_map(places) {
                remotes.entry(place).or_insert_with(|| {
                    let access = controller.access(Some(place[0])).ok()?;
                    Some(remote_of(source, &source.target_revision, &access))
                });
            }
            apps.push((wanted, facts));
        }
        Self {
            controller,
            apps,
            remotes,
        }
    }

    /// Those that no application's task in this process is sure to poll.
    pub fn unpolled(&self) -> Vec<Remote> {
        match self.controller.owns_all() {
            true => Vec::new(),
            false => self.remotes.values().flatten().cloned().collect(),
        }
    }

    /// Also returns whether every revision was known.
    pub async fn decide(
        &self,
        steps: &[RolloutStep],
        previous: &[RolloutStatus],
    ) -> (Rollout, bool) {
        let (rollout, is_whole) = self.decide_from_memory(steps, previous);
        let Some(active) = rollout
            .step
            .filter(|step| *step > 0 && !rollout.starts.is_empty())
        else {
            return (rollout, is_whole);
        };
        // Repositories are polled apart, so this step may know of a commit that an earlier one does not.
        let earlier = self
            .apps
            .iter()
            .filter(|(it, _)| it.step.is_some_and(|step| step < active));
        let earlier = earlier.filter_map(|(_, facts)| *facts).flat_map(places);
        let earlier = HashSet::<Place>::from_iter(earlier.map(|(place, _)| place));
        let remotes = earlier
            .iter()
            .filter_map(|place| self.remotes.get(place)?.clone());
        let (repositories, now) = (
            self.controller.repositories(),
            Freshness::AsOf(Instant::now()),
        );
        let ask = |remote| async move { repositories.resolve(&remote, now).await.is_ok() };
        let answers = stream::iter(Vec::from_iter(remotes))
            .map(ask)
            .buffer_unordered(CONCURRENCY);
        let have_answered = answers.all(std::future::ready).await;
        let (mut rollout, is_whole) = self.decide_from_memory(steps, previous);
        if !have_answered {
            rollout.starts.clear();
        }
        (rollout, is_whole && have_answered)
    }

    fn decide_from_memory(
        &self,
        steps: &[RolloutStep],
        previous: &[RolloutStatus],
    ) -> (Rollout, bool) {
        let repositories = self.controller.repositories();
        let latest = |(place, remote): (&Place<'a>, &Option<Remote>)| {
            let snapshot = repositories.try_resolve(remote.as_ref()?)?.ok()?;
            Some((*place, snapshot.revision().to_owned()))
        };
        let latest = HashMap::<Place, String>::from_iter(self.remotes.iter().filter_map(latest));
        let target = |facts: &'a Facts| -> Option<Vec<String>> {
            places(facts)
                .map(|(place, _)| latest.get(&place).cloned())
                .collect()
        };
        let targets = Vec::from_iter(self.apps.iter().map(|(_, facts)| facts.and_then(target)));
        let previous =
            HashMap::<&str, _>::from_iter(previous.iter().map(|it| (&*it.application, it)));
        let members = self
            .apps
            .iter()
            .zip(&targets)
            .map(|((wanted, facts), target)| Member {
                name: &wanted.name,
                step: wanted.step,
                facts: *facts,
                target: target.as_deref(),
                previous: previous.get(&*wanted.name).copied(),
            });
        let rollout = rollout::decide(steps, &Vec::from_iter(members), Timestamp::now().into());
        (rollout, latest.len() == self.remotes.len())
    }
}
