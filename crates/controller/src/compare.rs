//! Comparing a whole application with the cluster.

use std::collections::BTreeSet;

use tiphys_diff::Ignore;
use tiphys_manifest::Key;
use tiphys_model::{
    Application, ConditionKind::*, Consent, Health, HealthReport, HealthStatus, ResourceStatus,
    SyncCode,
};
use tiphys_sync::Traits;

use crate::{
    conditions::{Conditions, some_of},
    context::Context,
    desired::{Desired, Item},
    hand_added::{Census, Removal},
    observe::{Observations, Seen},
    sparing::Extraneous,
    summary, verdict,
};

#[derive(Default)]
pub(crate) struct Report {
    pub code: SyncCode,
    pub health: HealthStatus,
    pub resources: Vec<ResourceStatus>,
    pub conditions: Conditions,
    /// Missing, or different in a way that automation may mend.
    pub to_apply: Vec<Key>,
    pub to_prune: Vec<Key>,
    /// The deletion guard holds `to_prune`.
    pub held: bool,
    pub census: Census,
    /// Something could not be found out, and may be on another try.
    pub is_incomplete: bool,
}

/// `desired` is `None` when the source cannot be rendered: then only health is known.
pub(crate) async fn compare(
    context: &Context<'_>,
    app: &Application,
    desired: Option<&Desired>,
    observations: &mut Observations,
) -> Report {
    let remembered = || app.status.resources.iter().map(ResourceStatus::key);
    let declared: BTreeSet<Key> = match desired {
        Some(desired) => desired.resources().map(|item| item.key.clone()).collect(),
        None => app
            .status
            .resources
            .iter()
            .filter(|each| !each.requires_pruning && !each.hook)
            .map(ResourceStatus::key)
            .collect(),
    };
    observations
        .update(context, declared.clone(), remembered())
        .await;
    if context.config.settings.respect_rbac {
        // What is not declared and may not be read is then none of the application's business.
        (observations.errors)
            .retain(|key, error| declared.contains(key) || error.code() != Some(403));
    }

    let mut report = Report {
        code: SyncCode::Synced,
        health: HealthStatus::Healthy,
        ..Report::default()
    };
    for (key, error) in &observations.errors {
        report.unknown(format!("cannot read {} objects: {error}", key.group_kind()));
    }
    let rules = Ignore::check(&context.spec.ignore_differences);
    match (desired, rules) {
        (Some(desired), Ok(())) => {
            let removal = Removal::by_automation(app);
            for item in desired.resources() {
                report
                    .add_declared(context, item, observations, &removal)
                    .await;
            }
            report.add_extraneous(context, app, desired, observations);
            report.add_managed_namespace(context, app, desired);
            context.warn_of_settings(desired, &mut report.conditions);
        }
        (_, rules) => {
            report.code = SyncCode::Unknown;
            rules
                .err()
                .into_iter()
                .for_each(|error| report.conditions.add(ComparisonError, error));
        }
    }
    report.add_the_rest(context, app, &declared, observations);
    report.assess(&declared, observations);
    if let Some(hold) = &observations.hold {
        hold.show(context, app, &mut report);
    }
    let orphans = summary::orphans(context, observations);
    if !orphans.is_empty() {
        let message = format!(
            "Application has {} orphaned resources: {}",
            orphans.len(),
            some_of(&orphans)
        );
        report.conditions.add(OrphanedResourceWarning, message);
    }
    report
}

impl Report {
    fn unknown(&mut self, cause: String) {
        (self.code, self.is_incomplete) = (SyncCode::Unknown, true);
        self.conditions.add(ComparisonError, cause);
    }

    fn out_of_sync(&mut self) {
        if self.code == SyncCode::Synced {
            self.code = SyncCode::OutOfSync;
        }
    }

    async fn add_declared(
        &mut self,
        context: &Context<'_>,
        item: &Item,
        observations: &mut Observations,
        removal: &Removal,
    ) {
        let key = &item.key;
        let is_forbidden = context.forbids(key).is_some();
        let code = match observations.seen.get_mut(key) {
            _ if observations.errors.contains_key(key) => SyncCode::Unknown,
            // Not even a dry run is made of what the project forbids. A sync names the rule.
            Some(seen) if !is_forbidden => self.judge(context, item, seen, removal).await,
            _ => {
                self.to_apply.push(key.clone());
                SyncCode::OutOfSync
            }
        };
        if code == SyncCode::OutOfSync {
            self.out_of_sync();
        }
        let mut status = resource(
            context,
            key,
            &item.version,
            &item.traits,
            observations.seen.get(key).map(|seen| &**seen),
        );
        status.status = Some(if is_forbidden {
            SyncCode::Unknown
        } else {
            code
        });
        self.resources.push(status);
    }

    async fn judge(
        &mut self,
        context: &Context<'_>,
        item: &Item,
        seen: &mut Seen,
        removal: &Removal,
    ) -> SyncCode {
        let (key, origin) = (&item.key, &item.manifest.origin);
        if let Some(other) = seen
            .owner
            .as_ref()
            .filter(|owner| **owner != context.instance)
        {
            self.conditions.add(
                SharedResourceWarning,
                format!(
                    "{key} is part of applications {} and {other}",
                    context.instance
                ),
            );
        }
        let verdict = match verdict::judge(context, item, seen).await {
            Ok(verdict) => verdict,
            Err(cause) => {
                self.unknown(format!("{origin}: cannot compare {key}: {cause}"));
                return SyncCode::Unknown;
            }
        };
        for warning in &verdict.answer.warnings {
            self.conditions
                .add(ManifestWarning, format!("{origin}: {key}: {warning}"));
        }
        let mut is_mendable = verdict.answer.differs;
        for field in &verdict.hand_added {
            let removable = removal.permits(key, field);
            let remedy = if removable {
                ""
            } else {
                "; only a manual sync removes it"
            };
            let message = format!(
                "{key}: {} was added by {} at {}{remedy}",
                field.path, field.manager, field.time
            );
            self.conditions.add(HandAddedFieldWarning, message);
            self.census.count(
                key,
                field,
                seen.owner.as_ref() == Some(&context.instance) || key.is_crd(),
            );
            is_mendable |= removable;
        }
        if is_mendable {
            self.to_apply.push(key.clone());
        }
        if verdict.is_in_sync() {
            SyncCode::Synced
        } else {
            SyncCode::OutOfSync
        }
    }

    /// The namespace is untracked, so its metadata is compared with what the last sync applied.
    fn add_managed_namespace(&mut self, context: &Context, app: &Application, desired: &Desired) {
        let key = Key::of_namespace(&context.spec.destination.namespace);
        let wanted = &context.spec.sync_policy.managed_namespace_metadata;
        let state = app.status.operation_state.as_ref();
        let last = state.and_then(|state| state.sync_result.as_ref());
        if wanted.is_some()
            && last.is_some_and(|last| last.managed_namespace_metadata != *wanted)
            && !desired.declares(&key)
        {
            self.out_of_sync();
            self.to_apply.push(key);
        }
    }

    fn add_extraneous(
        &mut self,
        context: &Context,
        app: &Application,
        desired: &Desired,
        observations: &Observations,
    ) {
        let extraneous = Extraneous::find(context, desired, observations, context.options());
        let automation_prunes = context
            .spec
            .automated()
            .is_some_and(|automated| automated.prune);
        self.held = automation_prunes && extraneous.is_held(context, app, observations);
        for (key, seen) in extraneous
            .all
            .iter()
            .filter_map(|prunable| observations.seen.get_key_value(&prunable.key))
        {
            let mut status = resource(
                context,
                key,
                &seen.live.version,
                &seen.live.traits,
                Some(seen),
            );
            (status.status, status.requires_pruning) = (Some(SyncCode::OutOfSync), true);
            status.requires_deletion_confirmation |=
                self.held && extraneous.doomed.binary_search(key).is_ok();
            self.resources.push(status);
            if !seen.ignore_extraneous {
                self.out_of_sync();
            }
        }
        if self.held {
            let (count, names) = (extraneous.doomed.len(), some_of(&extraneous.doomed));
            let message = format!(
                "Automated sync will not delete {count} objects until that is confirmed: {names}. {}",
                how_to_confirm(context)
            );
            self.conditions.add(DeletionHeldWarning, message);
        }
        self.to_prune = extraneous.doomed;
    }

    /// Lists the hooks, and whatever could not be compared.
    fn add_the_rest(
        &mut self,
        context: &Context,
        app: &Application,
        declared: &BTreeSet<Key>,
        observations: &Observations,
    ) {
        let mut listed: BTreeSet<Key> = self.resources.iter().map(ResourceStatus::key).collect();
        for (key, seen) in observations
            .seen
            .iter()
            .filter(|(key, _)| context.forbids(key).is_none())
        {
            let is_hook = seen.live.traits.hook().is_some();
            if (is_hook || self.code == SyncCode::Unknown) && listed.insert(key.clone()) {
                let mut status = resource(
                    context,
                    key,
                    &seen.live.version,
                    &seen.live.traits,
                    Some(seen),
                );
                status.status = (!is_hook).then_some(SyncCode::Unknown);
                status.requires_pruning = !is_hook && !declared.contains(key);
                self.resources.push(status);
            }
        }
        for before in &app.status.resources {
            let key = before.key();
            if (declared.contains(&key) || observations.errors.contains_key(&key))
                && listed.insert(key)
            {
                self.resources.push(ResourceStatus {
                    status: Some(SyncCode::Unknown),
                    health: None,
                    ..before.clone()
                });
            }
        }
        self.resources.sort_by(|a, b| {
            (&a.group, &a.kind, &a.namespace, &a.name).cmp(&(
                &b.group,
                &b.kind,
                &b.namespace,
                &b.name,
            ))
        });
    }

    /// The worst of the objects that exist. Absent ones count only when all are absent.
    fn assess(&mut self, declared: &BTreeSet<Key>, observations: &Observations) {
        let mut existing = observations
            .seen
            .iter()
            .filter(|(_, seen)| seen.live.traits.hook().is_none())
            .peekable();
        if existing.peek().is_none() && !declared.is_empty() {
            self.health = HealthStatus::Missing;
        }
        if !observations.errors.is_empty()
            || (existing.peek().is_none() && declared.is_empty() && self.code == SyncCode::Unknown)
        {
            self.health = HealthStatus::Unknown;
        }
        for (key, seen) in existing.filter(|(_, seen)| !seen.ignore_health) {
            if let Err(cause) = &seen.live.health {
                self.conditions.add(
                    ComparisonError,
                    format!("cannot assess the health of {key}: {cause}"),
                );
            }
            self.health = self
                .health
                .max(health(seen).map_or(HealthStatus::Healthy, |health| health.status));
        }
    }
}

pub(crate) fn how_to_confirm(context: &Context) -> String {
    let Key {
        namespace, name, ..
    } = &context.key;
    format!("To confirm, run: tiphys app confirm-deletion {name} --app-namespace {namespace}")
}

fn health(seen: &Seen) -> Option<Health> {
    seen.live
        .health
        .clone()
        .unwrap_or_else(|cause| Some(Health::new(HealthStatus::Unknown, cause)))
}

fn resource(
    context: &Context,
    key: &Key,
    version: &str,
    traits: &Traits,
    seen: Option<&Seen>,
) -> ResourceStatus {
    let Key {
        group,
        kind,
        namespace,
        name,
    } = key.clone();
    let health = seen.map_or(Some(Health::new(HealthStatus::Missing, "")), health);
    let health = health.filter(|_| context.config.settings.persist_resource_health);
    let asks =
        |option| traits.options.consent(option, context.options()) == Consent::AfterConfirmation;
    ResourceStatus {
        group,
        version: version.into(),
        kind,
        namespace,
        name,
        health: health.map(|Health { status, message }| HealthReport {
            status: Some(status),
            message,
            ..HealthReport::default()
        }),
        hook: traits.hook().is_some(),
        requires_deletion_confirmation: asks("Prune") || asks("Delete"),
        sync_wave: traits.wave,
        ..ResourceStatus::default()
    }
}
