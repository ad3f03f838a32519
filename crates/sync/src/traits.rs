//! What an object's annotations say about how it is synced.

use tiphys_manifest::{GroupKind, Object};
use tiphys_model::{SyncOptions, SyncPhase, names};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traits {
    pub role: Role,
    pub wave: i64,
    pub options: SyncOptions,
    /// `helm.sh/resource-policy: keep`.
    pub keep: bool,
    /// The kind that this object defines, if it is a CRD.
    pub defines: Option<GroupKind>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Resource,
    /// One with no types, such as `Skip` or a Helm test, is never applied.
    Hook(Hook),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub types: Vec<HookType>,
    pub delete: Vec<DeletePolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookType {
    Sync(SyncPhase),
    PreDelete,
    PostDelete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeletePolicy {
    BeforeCreation,
    Succeeded,
    Failed,
}

impl DeletePolicy {
    fn from_word(word: &str) -> Option<Self> {
        match word {
            "BeforeHookCreation" | "before-hook-creation" => Some(Self::BeforeCreation),
            "HookSucceeded" | "hook-succeeded" => Some(Self::Succeeded),
            "HookFailed" | "hook-failed" => Some(Self::Failed),
            _ => None,
        }
    }
}

impl HookType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sync(phase) => phase.as_str(),
            Self::PreDelete => "PreDelete",
            Self::PostDelete => "PostDelete",
        }
    }

    fn from_argo(word: &str) -> Option<Self> {
        match word {
            "PreDelete" => Some(Self::PreDelete),
            "PostDelete" => Some(Self::PostDelete),
            _ => word.parse().ok().map(Self::Sync),
        }
    }

    /// A sync is neither an install nor an upgrade, so the hooks of both run every time.
    fn from_helm(word: &str) -> Option<Self> {
        match word {
            "pre-install" | "pre-upgrade" => Some(Self::Sync(SyncPhase::PreSync)),
            "post-install" | "post-upgrade" => Some(Self::Sync(SyncPhase::PostSync)),
            "pre-delete" => Some(Self::PreDelete),
            "post-delete" => Some(Self::PostDelete),
            _ => None,
        }
    }
}

impl Traits {
    pub fn of(object: &Object) -> Self {
        let number = |name| object.annotation(name)?.parse().ok();
        let defined = || {
            GroupKind::new(
                object.str_at(&["spec", "group"]),
                object.str_at(&["spec", "names", "kind"]),
            )
        };
        Self {
            role: role(object),
            wave: number(names::SYNC_WAVE)
                .or_else(|| number(names::HELM_HOOK_WEIGHT))
                .unwrap_or(0),
            options: SyncOptions::of(object, names::SYNC_OPTIONS),
            keep: words(object, names::HELM_RESOURCE_POLICY).any(|word| word == "keep"),
            defines: object.key().is_crd().then(defined),
        }
    }

    /// Annotations that Argo CD passes over in silence, though they cannot mean what was intended.
    pub fn mistakes(object: &Object) -> Vec<String> {
        let mut mistakes = Vec::new();
        if let Some(wave) = object
            .annotation(names::SYNC_WAVE)
            .filter(|wave| wave.parse::<i64>().is_err())
        {
            let used = Self::of(object).wave;
            mistakes.push(format!(
                "{} is {wave:?}, not a whole number; wave {used} is used",
                names::SYNC_WAVE
            ));
        }
        for word in words(object, names::HOOK)
            .filter(|word| *word != "Skip" && HookType::from_argo(word).is_none())
        {
            mistakes.push(format!(
                "{} has the unknown type {word:?}, which never runs",
                names::HOOK
            ));
        }
        for word in words(object, names::HOOK_DELETE_POLICY)
            .filter(|word| DeletePolicy::from_word(word).is_none())
        {
            mistakes.push(format!(
                "{} has the unknown policy {word:?}, which is ignored",
                names::HOOK_DELETE_POLICY
            ));
        }
        mistakes
    }

    pub fn hook(&self) -> Option<&Hook> {
        match &self.role {
            Role::Hook(hook) => Some(hook),
            Role::Resource => None,
        }
    }

    pub fn is_hook_of(&self, hook_type: HookType) -> bool {
        self.hook()
            .is_some_and(|hook| hook.types.contains(&hook_type))
    }

    pub fn is_deleted(&self, when: DeletePolicy) -> bool {
        self.hook().is_some_and(|hook| hook.delete.contains(&when))
    }
}

fn words<'a>(object: &'a Object, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object
        .annotation(annotation)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
}

fn role(object: &Object) -> Role {
    let is_helm_hook = object
        .annotation(names::HELM_HOOK)
        .is_some_and(|types| types != "crd-install");
    if object.annotation(names::HOOK).is_none() && !is_helm_hook {
        return Role::Resource;
    }
    let mut types: Vec<HookType> = words(object, names::HOOK)
        .filter_map(HookType::from_argo)
        .collect();
    if types.is_empty() && !words(object, names::HOOK).any(|word| word == "Skip") {
        types.extend(words(object, names::HELM_HOOK).filter_map(HookType::from_helm));
    }
    types.sort();
    types.dedup();
    let given = words(object, names::HOOK_DELETE_POLICY)
        .chain(words(object, names::HELM_HOOK_DELETE_POLICY));
    let mut delete: Vec<DeletePolicy> = given.filter_map(DeletePolicy::from_word).collect();
    if delete.is_empty() {
        delete.push(DeletePolicy::BeforeCreation);
    }
    Role::Hook(Hook { types, delete })
}
