//! Random applications, synced through restarts, stale reads and dropped events.

use std::collections::{BTreeMap, BTreeSet};

use tiphys_manifest::Key;
use tiphys_model::{
    HealthStatus, OperationState, SyncOptions, SyncPhase, SyncPhase::*, SyncRequest,
};
use tiphys_sync::{
    Action, Attempt, DeletePolicy, HookType, Input, Next, Outcome, Prunable, Target, record, step,
};

use crate::model::*;

type Stage = (SyncPhase, i64);

struct App {
    targets: Vec<Target>,
    prunable: Vec<Prunable>,
    request: SyncRequest,
    /// The objects that are to be pruned, and when.
    doomed: BTreeMap<Key, Stage>,
    attempt: Attempt,
}

fn stage(target: &Target) -> Stage {
    match target.hook_type {
        Some(HookType::Sync(phase)) => (phase, target.traits.wave),
        _ => (Sync, target.traits.wave),
    }
}

fn generate(random: &mut Random) -> (App, Cluster) {
    let mut cluster = Cluster::default();
    let (mut targets, mut prunable) = (Vec::new(), Vec::new());
    let is_troubled = random.one_in(2);
    let fate = |random: &mut Random, usual: &[Fate]| match is_troubled && random.one_in(5) {
        true => random.pick(&[Fate::Degraded, Fate::Refused]),
        false => random.pick(usual),
    };
    for number in 0..random.below(6) {
        let (key, traits) = (random.key(format!("plain-{number}")), random.traits(&[]));
        if random.one_in(2) {
            cluster.add(
                &key,
                Object {
                    is_applied: random.one_in(2),
                    ..Object::old(traits.clone())
                },
            );
        }
        if !cluster
            .objects
            .get(&key)
            .is_some_and(|object| object.is_applied)
        {
            cluster
                .fates
                .insert(key.clone(), fate(random, &[Fate::Healthy]));
        }
        targets.push(Target {
            key,
            traits,
            ..Target::default()
        });
    }
    for number in 0..random.below(5) {
        let hooks = random.hook(
            format!("hook-{number}"),
            &[PreSync, Sync, PostSync, SyncFail].map(HookType::Sync),
        );
        let Target { key, traits, .. } = &hooks[0];
        cluster
            .fates
            .insert(key.clone(), fate(random, &[Fate::Healthy, Fate::Brief]));
        if traits.is_deleted(DeletePolicy::BeforeCreation)
            && cluster.fate(key) != Fate::Refused
            && random.one_in(2)
        {
            cluster.add(
                key,
                Object {
                    run: Some("earlier".into()),
                    ..Object::old(traits.clone())
                },
            );
        }
        targets.extend(hooks);
    }
    let mut waves = BTreeSet::new();
    for number in 0..random.below(5) {
        let (key, traits) = (
            random.key(format!("old-{number}")),
            random.traits(&["Prune=false", "PruneLast=true"]),
        );
        waves.insert(traits.wave);
        cluster.add(&key, Object::old(traits));
        cluster
            .fates
            .insert(key.clone(), fate(random, &[Fate::Healthy]));
        prunable.push(Prunable {
            key,
            spared: random.one_in(6).then(|| "spared".into()),
        });
    }
    let options = ["ApplyOutOfSyncOnly=true", "PruneLast=true"]
        .into_iter()
        .filter(|_| random.one_in(4));
    let sync_options = SyncOptions(options.map(Into::into).collect());
    let request = SyncRequest {
        prune: !random.one_in(5),
        sync_options,
        ..SyncRequest::default()
    };

    let sync_waves = targets
        .iter()
        .map(stage)
        .filter(|stage| stage.0 == Sync)
        .map(|stage| stage.1);
    let last = sync_waves.chain(waves.iter().copied()).fold(0, i64::max) + 1;
    let mut doomed = BTreeMap::new();
    for Prunable { key, spared } in &prunable {
        let traits = &cluster.objects[key].traits;
        let mirrored = waves
            .iter()
            .rev()
            .nth(waves.range(..traits.wave).count())
            .unwrap();
        let goes_last =
            traits.options.has("PruneLast=true") || request.sync_options.has("PruneLast=true");
        if request.prune && spared.is_none() && !traits.options.has("Prune=false") {
            doomed.insert(
                key.clone(),
                (Sync, if goes_last { last } else { *mirrored }),
            );
        }
    }
    let attempt = Attempt::of_sync("uid", &OperationState::default());
    (
        App {
            targets,
            prunable,
            request,
            doomed,
            attempt,
        },
        cluster,
    )
}

impl App {
    /// What has truly become of a target in this sync, if it has been written.
    fn health(&self, target: &Target, cluster: &Cluster) -> Option<HealthStatus> {
        match target.hook_type {
            Some(hook_type) => cluster
                .runs
                .get(&(target.key.clone(), self.attempt.run(hook_type)))
                .map(|run| run.1),
            None => cluster
                .objects
                .get(&target.key)
                .filter(|object| object.is_applied)
                .map(|object| object.health),
        }
    }

    fn check_turn(&self, key: &Key, at: Stage, cluster: &Cluster) {
        for other in self.targets.iter().filter(|other| stage(other) < at) {
            let health = self.health(other, cluster);
            let is_fine = match at.0 == SyncFail && stage(other).0 != SyncFail {
                true => other.hook_type.is_none() || health != Some(HealthStatus::Progressing),
                false => health == Some(HealthStatus::Healthy),
            };
            assert!(
                is_fine,
                "{key} at {at:?} goes while {} is {health:?}",
                other.key
            );
        }
        for (other, _) in self
            .doomed
            .iter()
            .filter(|(_, stage)| **stage < at && at.0 != SyncFail)
        {
            assert!(
                !cluster.objects.contains_key(other),
                "{key} goes before {other} has gone"
            );
        }
    }

    /// Judges an action by the cluster as it is, not as the controller sees it.
    fn check(&self, action: &Action, cluster: &Cluster) {
        match action {
            Action::Apply { target, .. } => {
                let target = &self.targets[*target];
                self.check_turn(&target.key, stage(target), cluster);
            }
            Action::Prune { key, .. } => {
                let at = self
                    .doomed
                    .get(key)
                    .unwrap_or_else(|| panic!("{key} must not be pruned"));
                self.check_turn(key, *at, cluster);
            }
            Action::Delete { key, .. } | Action::Release { key } => {
                assert!(key.name.starts_with("hook-"), "{key} is no hook");
                let running = cluster
                    .runs
                    .iter()
                    .find(|(_, run)| run.1 == HealthStatus::Progressing);
                let is_spent = |target: &Target| {
                    target.key == *key && !target.traits.is_deleted(DeletePolicy::BeforeCreation)
                };
                let must_wait =
                    matches!(action, Action::Delete { .. }) && self.targets.iter().any(is_spent);
                assert!(
                    running.is_none_or(|((other, _), _)| other != key && !must_wait),
                    "{key} is removed while {running:?} runs"
                );
            }
        }
    }
}

/// Whether it succeeded, the hooks that ran, and the objects at the end.
fn run(seed: u64, faults: Faults) -> (bool, impl PartialEq + std::fmt::Debug) {
    let mut random = Random(seed);
    let (mut app, mut cluster) = generate(&mut random);
    let mut saved = OperationState::default();
    saved.operation.sync = Some(app.request.clone());
    let mut state = saved.clone();
    let mut ended: Option<(bool, usize)> = None;
    for _ in 0..2000 {
        for target in app
            .targets
            .iter_mut()
            .filter(|target| target.hook_type.is_none())
        {
            target.in_sync = cluster
                .view
                .get(&target.key)
                .is_some_and(|object| object.is_applied);
        }
        let live = cluster.live();
        let input = Input {
            attempt: &app.attempt,
            targets: &app.targets,
            prunable: &app.prunable,
            live: &live,
            confirmed: false,
            settling_until: None,
        };
        let mut restarts = faults == Faults::Sometimes && random.one_in(4);
        match step(&input, &mut state, &saved) {
            Next::Act(mut actions) => {
                let (mut done, changes) = (Vec::new(), cluster.changes);
                while !actions.is_empty() {
                    let action = actions.swap_remove(random.below(actions.len()));
                    app.check(&action, &cluster);
                    done.extend(
                        cluster
                            .perform(&action, &app.targets)
                            .map(|result| (action, result)),
                    );
                    restarts |= faults == Faults::Always && cluster.changes > changes;
                    if restarts {
                        break;
                    }
                }
                record(&input, &mut state, done).unwrap();
            }
            Next::Save | Next::Wait(_) if restarts => {}
            Next::Save | Next::Wait(_) => saved = state.clone(),
            Next::Done(outcome) => {
                let succeeded = matches!(outcome, Outcome::Succeeded(_));
                if let Some(first) = ended {
                    assert_eq!(
                        (succeeded, cluster.changes),
                        first,
                        "a sync that had ended did more"
                    );
                    assert!(
                        cluster.runs.values().all(|run| run.0 == 1),
                        "a hook ran twice: {:?}",
                        cluster.runs
                    );
                    for target in app.targets.iter().filter(|_| succeeded) {
                        assert_eq!(
                            app.health(target, &cluster).is_some(),
                            stage(target).0 != SyncFail,
                            "{}",
                            target.key
                        );
                    }
                    let objects = cluster.end_state();
                    assert!(
                        !succeeded
                            || app
                                .doomed
                                .keys()
                                .all(|key| !cluster.objects.contains_key(key))
                    );
                    return (succeeded, (cluster.runs, objects));
                }
                // The end itself is lost once, and what follows must be silence.
                (ended, restarts) = (Some((succeeded, cluster.changes)), true);
            }
        }
        if restarts {
            state = saved.clone();
        }
        cluster.tick(faults, &mut random);
    }
    panic!("the sync never ends: {state:?}");
}

#[test]
fn faults_change_nothing_about_a_sync() {
    let results = compare(500, run);
    let successes = results.iter().filter(|result| result.0).count();
    assert!(
        (100..430).contains(&successes),
        "both outcomes must be common: {successes}"
    );
}
