//! A small cluster, a lagging view of it, and the faults of the controller that uses them.

use std::{collections::BTreeMap, sync::Arc};

use tiphys_manifest::Key;
use tiphys_model::{Health, HealthStatus, SyncOptions, Time};
use tiphys_sync::{Action, DeletePolicy, Hook, HookType, Live, LiveObjects, Role, Target, Traits};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn key(&mut self, name: String) -> Key {
        Key::new("", self.pick(&["ConfigMap", "Service", "Job"]), "ns", &name)
    }

    pub fn traits(&mut self, options: &[&str]) -> Traits {
        let given = options.iter().filter(|_| self.one_in(6));
        let options = SyncOptions(given.map(ToString::to_string).collect());
        Traits {
            wave: self.pick(&[-1, 0, 0, 1, 5]),
            options,
            ..Traits::default()
        }
    }

    /// A hook of one or two of these types, as a target for each.
    pub fn hook(&mut self, name: String, choices: &[HookType]) -> Vec<Target> {
        use DeletePolicy::*;
        let mut types = vec![self.pick(choices)];
        let mut delete: Vec<_> = [BeforeCreation, Succeeded, Failed]
            .into_iter()
            .filter(|_| self.one_in(2))
            .collect();
        if self.one_in(4) {
            types.push(self.pick(choices));
            types.dedup();
        }
        // Without that policy, the first run's object would stand for the second.
        if types.len() > 1 || delete.is_empty() {
            delete.push(BeforeCreation);
        }
        let role = Role::Hook(Hook {
            types: types.clone(),
            delete,
        });
        let (key, traits) = (
            self.key(name),
            Traits {
                role,
                ..self.traits(&[])
            },
        );
        let target = |each| Target {
            key: key.clone(),
            traits: traits.clone(),
            hook_type: Some(each),
            ..Target::default()
        };
        types.into_iter().map(target).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Faults {
    None,
    /// The view lags and misses versions, and the controller restarts after every change it makes.
    Always,
    /// The same, with restarts at random.
    Sometimes,
}

/// What the cluster makes of an object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Healthy,
    /// Healthy, and then deleted by a TTL of zero.
    Brief,
    Degraded,
    /// Degraded the first time only.
    Flaky,
    /// The server refuses to write or delete it.
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub uid: usize,
    pub version: usize,
    pub traits: Traits,
    pub is_applied: bool,
    pub health: HealthStatus,
    pub deleting: bool,
    pub held: bool,
    pub run: Option<String>,
}

impl Object {
    pub fn old(traits: Traits) -> Self {
        Self {
            uid: 0,
            version: 0,
            traits,
            is_applied: false,
            health: HealthStatus::Healthy,
            deleting: false,
            held: false,
            run: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Cluster {
    pub objects: BTreeMap<Key, Object>,
    pub fates: BTreeMap<Key, Fate>,
    /// Of each hook and run, how often it was created and what last became of it.
    pub runs: BTreeMap<(Key, String), (usize, HealthStatus)>,
    pub view: BTreeMap<Key, Object>,
    /// Changes that the controller has made.
    pub changes: usize,
    clock: usize,
}

impl Cluster {
    pub fn add(&mut self, key: &Key, object: Object) {
        self.objects.insert(key.clone(), object);
        self.show(key);
    }

    pub fn fate(&self, key: &Key) -> Fate {
        self.fates.get(key).copied().unwrap_or_default()
    }

    fn show(&mut self, key: &Key) {
        match self.objects.get(key) {
            Some(object) => self.view.insert(key.clone(), object.clone()),
            None => self.view.remove(key),
        };
    }

    pub fn live(&self) -> LiveObjects {
        let live = |object: &Object| Live {
            version: "v1".into(),
            uid: object.uid.to_string(),
            resource_version: object.version.to_string(),
            created: Time::default(),
            traits: object.traits.clone(),
            deleting: object.deleting,
            health: Ok(Some(Health::new(
                if object.deleting && !object.held {
                    HealthStatus::Progressing
                } else {
                    object.health
                },
                "",
            ))),
            health_is_current: true,
            run: object.run.clone(),
            held: object.held,
        };
        self.view
            .iter()
            .map(|(key, object)| (key.clone(), Arc::new(live(object))))
            .collect()
    }

    /// Moves objects on by one step, and the view towards them: all of them, if there are no faults.
    pub fn tick(&mut self, faults: Faults, random: &mut Random) {
        let keys: Vec<Key> = self
            .objects
            .keys()
            .chain(self.view.keys())
            .cloned()
            .collect();
        for key in keys {
            if faults == Faults::None || random.one_in(4) {
                self.advance(&key);
            }
            if faults == Faults::None || random.one_in(4) {
                self.show(&key);
            }
        }
    }

    fn advance(&mut self, key: &Key) {
        let fate = self.fate(key);
        let Some(object) = self.objects.get_mut(key) else {
            return;
        };
        if object.deleting {
            if !object.held {
                self.objects.remove(key);
            }
            return;
        } else if object.health == HealthStatus::Progressing {
            let run = object
                .run
                .clone()
                .and_then(|run| self.runs.get_mut(&(key.clone(), run)));
            let fails = fate == Fate::Degraded
                || (fate == Fate::Flaky && run.as_ref().is_some_and(|run| run.0 == 1));
            object.health = if fails {
                HealthStatus::Degraded
            } else {
                HealthStatus::Healthy
            };
            run.into_iter().for_each(|run| run.1 = object.health);
        } else if fate == Fate::Brief {
            object.deleting = true;
        } else {
            return;
        }
        object.version += 1;
    }

    /// `None` if a precondition failed. Either way, the view then has the object as it is.
    pub fn perform(
        &mut self,
        action: &Action,
        targets: &[Target],
    ) -> Option<Result<String, String>> {
        let key = key_of(action, targets);
        if self.fate(key) == Fate::Refused {
            return Some(Err("refused".into()));
        }
        let before = self.objects.get(key).cloned();
        let seen = self.view.get(key).map(|seen| (seen.uid, seen.version));
        match (action, self.objects.get_mut(key)) {
            (Action::Apply { .. }, Some(object))
                if object.is_applied && !object.held && object.run.is_none() => {}
            (Action::Apply { target, run, .. }, existing) => {
                assert!(
                    run.is_none() || existing.is_none(),
                    "{key} is applied over an earlier run"
                );
                self.clock += 1;
                let health = HealthStatus::Progressing;
                if let Some(run) = run {
                    let entry = self
                        .runs
                        .entry((key.clone(), run.clone()))
                        .or_insert((0, health));
                    *entry = (entry.0 + 1, health);
                }
                let old = Object::old(targets[*target].traits.clone());
                let object = Object {
                    uid: self.clock,
                    is_applied: true,
                    health,
                    held: run.is_some(),
                    run: run.clone(),
                    ..old
                };
                self.objects.insert(key.clone(), object);
            }
            (_, None) => {}
            (Action::Release { .. }, Some(object)) => {
                (object.held, object.version) = (false, object.version + 1)
            }
            (_, Some(object)) if seen != Some((object.uid, object.version)) => {
                self.show(key);
                return None;
            }
            (_, Some(object)) => (object.deleting, object.version) = (true, object.version + 1),
        }
        self.changes += usize::from(before.as_ref() != self.objects.get(key));
        self.show(key);
        Some(Ok("done".into()))
    }

    /// What is left once the cluster is at rest, with no finalizer of ours among it.
    pub fn end_state(&mut self) -> Vec<(Key, bool, Option<String>)> {
        (0..4).for_each(|_| self.tick(Faults::None, &mut Random(0)));
        let describe = |(key, object): (&Key, &Object)| {
            assert!(!object.held, "{key} still has the hook finalizer");
            (key.clone(), object.is_applied, object.run.clone())
        };
        self.objects.iter().map(describe).collect()
    }
}

pub fn key_of<'a>(action: &'a Action, targets: &'a [Target]) -> &'a Key {
    match action {
        Action::Apply { target, .. } => &targets[*target].key,
        Action::Prune { key, .. } | Action::Delete { key, .. } | Action::Release { key } => key,
    }
}

/// Calls `run` for many seeds, and requires the same of each under every kind of fault.
pub fn compare<T: PartialEq + std::fmt::Debug>(
    seeds: u64,
    run: impl Fn(u64, Faults) -> T,
) -> Vec<T> {
    struct Naming(u64, Faults);
    impl Drop for Naming {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("seed {}, faults {:?}", self.0, self.1);
            }
        }
    }
    let check = |seed| {
        let mut naming = Naming(seed, Faults::None);
        let expected = run(seed, Faults::None);
        for faults in [Faults::Always, Faults::Sometimes] {
            naming.1 = faults;
            assert_eq!(run(seed, faults), expected);
        }
        expected
    };
    (0..seeds).map(check).collect()
}
