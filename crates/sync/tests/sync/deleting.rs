//! Random applications, deleted through restarts, stale reads and dropped events.

use jiff::Timestamp;
use tiphys_manifest::Key;
use tiphys_model::{HealthStatus, SyncOptions, Time, names::*};
use tiphys_sync::{
    Action, Attempt,
    HookType::{self, PostDelete, PreDelete},
    Target,
    deletion::{Input, Next, hook_finalizers, step},
};

use crate::model::*;

struct App {
    hooks: Vec<Target>,
    /// The objects that the project permits.
    permitted: Vec<Key>,
    /// Those that must go, with their waves.
    doomed: Vec<(Key, i64)>,
    finalizers: Vec<String>,
    needs_confirmation: bool,
    attempt: Attempt,
}

fn generate(random: &mut Random) -> (App, Cluster) {
    let mut cluster = Cluster::default();
    let cascade = random.pick(&[
        None,
        Some(RESOURCES_FINALIZER),
        Some(FOREGROUND_FINALIZER),
        Some(BACKGROUND_FINALIZER),
    ]);
    let mut app = App {
        hooks: Vec::new(),
        permitted: Vec::new(),
        doomed: Vec::new(),
        finalizers: cascade.into_iter().map(Into::into).collect(),
        needs_confirmation: false,
        attempt: Attempt::of_deletion("uid", Time::default()),
    };
    for number in 0..random.below(7) {
        let mut key = random.key(format!("plain-{number}"));
        if random.one_in(8) {
            key = Key::new(
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                "",
                &key.name,
            );
        }
        let mut traits = random.traits(&["Delete=false", "Delete=confirm", "Prune=false"]);
        traits.keep = random.one_in(8);
        if !random.one_in(8) {
            app.permitted.push(key.clone());
            if cascade.is_some()
                && !key.is_crd()
                && !traits.keep
                && !traits.options.has("Delete=false")
            {
                app.doomed.push((key.clone(), traits.wave));
                app.needs_confirmation |= traits.options.has("Delete=confirm");
            }
        }
        cluster.add(&key, Object::old(traits));
    }
    for number in 0..random.below(4) {
        let hooks = random.hook(format!("hook-{number}"), &[PreDelete, PostDelete]);
        let Target { key, traits, .. } = &hooks[0];
        cluster.fates.insert(
            key.clone(),
            random.pick(&[Fate::Healthy, Fate::Brief, Fate::Flaky]),
        );
        if random.one_in(3) {
            cluster.add(
                key,
                Object {
                    run: Some("earlier".into()),
                    held: random.one_in(2),
                    ..Object::old(traits.clone())
                },
            );
        }
        app.permitted.push(key.clone());
        let finalizers = hooks
            .iter()
            .flat_map(|hook| hook_finalizers(hook.hook_type.unwrap()));
        app.finalizers.extend(finalizers.map(ToString::to_string));
        app.hooks.extend(hooks);
    }
    (app, cluster)
}

impl App {
    fn have_passed(&self, hook_type: HookType, cluster: &Cluster) -> bool {
        let mut hooks = self
            .hooks
            .iter()
            .filter(|hook| hook.hook_type == Some(hook_type));
        hooks.all(|hook| {
            let run = cluster
                .runs
                .get(&(hook.key.clone(), self.attempt.run(hook_type)));
            run == Some(&(
                1 + usize::from(cluster.fate(&hook.key) == Fate::Flaky),
                HealthStatus::Healthy,
            ))
        })
    }

    fn highest_wave(&self, cluster: &Cluster) -> Option<i64> {
        self.doomed
            .iter()
            .filter(|(key, _)| cluster.objects.contains_key(key))
            .map(|(_, wave)| *wave)
            .max()
    }

    /// Judges an action by the cluster as it is, not as the controller sees it.
    fn check(&self, action: &Action, cluster: &Cluster, confirmed: bool) {
        match action {
            Action::Apply { target, .. } if self.hooks[*target].hook_type == Some(PostDelete) => {
                assert!(
                    self.have_passed(PreDelete, cluster) && self.highest_wave(cluster).is_none()
                );
            }
            Action::Delete { key, .. } if key.name.starts_with("plain-") => {
                let doomed = self.doomed.iter().find(|(each, _)| each == key);
                assert_eq!(
                    doomed.map(|(_, wave)| Some(*wave)),
                    Some(self.highest_wave(cluster)),
                    "{key}"
                );
                assert!(
                    self.have_passed(PreDelete, cluster),
                    "{key} goes before the PreDelete hooks have passed"
                );
                assert!(
                    confirmed || !self.needs_confirmation,
                    "{key} goes unconfirmed"
                );
            }
            _ => {}
        }
    }
}

fn run(seed: u64, faults: Faults) -> Vec<(Key, bool, Option<String>)> {
    let mut random = Random(seed);
    let (mut app, mut cluster) = generate(&mut random);
    // Long after the hooks' creation, as when they take their time to fail.
    let mut now = Timestamp::from_second(3600).unwrap();
    let (mut confirmed, mut error_since, mut has_reported) = (false, None, false);
    for _ in 0..2000 {
        let next = step(&Input {
            attempt: &app.attempt,
            finalizers: &app.finalizers,
            hooks: &app.hooks,
            live: &cluster.live(),
            deletable: &app.permitted,
            options: &SyncOptions::default(),
            confirmed,
            error_since,
            now,
        });
        // Nothing is kept in memory, so all that a restart does is cut a step short.
        let restarts = faults == Faults::Sometimes && random.one_in(3);
        match next {
            Next::Act(mut actions) => {
                while !actions.is_empty() {
                    let action = actions.swap_remove(random.below(actions.len()));
                    app.check(&action, &cluster, confirmed);
                    cluster.perform(&action, &app.hooks);
                    if restarts || faults == Faults::Always {
                        break;
                    }
                }
            }
            Next::RemoveFinalizers(done) if !restarts => {
                app.finalizers.retain(|each| !done.contains(&each.as_str()))
            }
            Next::Confirm(_) => confirmed = true,
            Next::HookFailed { retry_at, .. } => {
                error_since.get_or_insert(now.into());
                (now, has_reported) = (retry_at, true);
            }
            Next::RemoveFinalizers(_) | Next::Wait => error_since = None,
            Next::Done => assert!(app.finalizers.is_empty(), "{:?}", app.finalizers),
        }
        // With its last finalizer the application goes, and nothing more is done for it.
        if app.finalizers.is_empty() {
            assert!(
                app.have_passed(PreDelete, &cluster) && app.have_passed(PostDelete, &cluster),
                "{:?}",
                cluster.runs
            );
            assert_eq!(app.highest_wave(&cluster), None);
            assert_eq!(
                has_reported,
                cluster.runs.values().any(|run| run.0 > 1),
                "a failure must be shown"
            );
            return cluster.end_state();
        }
        cluster.tick(faults, &mut random);
    }
    panic!("the deletion never ends");
}

#[test]
fn faults_change_nothing_about_a_deletion() {
    compare(500, run);
}
