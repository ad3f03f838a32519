//! The deletion guard: when automation may not delete without a person's confirmation.

use std::time::Duration;

use jiff::Timestamp;
use tiphys_manifest::Key;
use tiphys_model::{Application, ConditionKind, Operation, Time};

/// Up to this many objects may always go.
const FREE_OBJECTS: usize = 10;
/// Up to this many Applications may always go.
const FREE_APPLICATIONS: usize = 3;

/// How far ahead the clock of whoever confirms may be.
const CLOCK_SKEW: Duration = Duration::from_secs(30);

/// The name of the note by which an operation carries a confirmation.
pub(crate) const CONFIRMED: &str = "Deletion confirmed";

/// Whether deleting `doomed`, out of the `existing` objects that include them, must be confirmed.
///
/// A hold outlasts the objects that replace the doomed ones: after a change that renames
/// everything, the old objects are only half of what exists, and must still not go unasked.
pub fn holds<'a>(
    app: &Application,
    doomed: &[Key],
    existing: impl Iterator<Item = &'a Key> + Clone,
) -> bool {
    let is_held = held_since(app).is_some();
    let too_many = |doomed: usize, existing: usize, free: usize| {
        doomed > free && (is_held || doomed * 2 > existing)
    };
    let doomed_applications = doomed.iter().filter(|key| key.is_application()).count();
    too_many(doomed.len(), existing.clone().count(), FREE_OBJECTS)
        || too_many(
            doomed_applications,
            existing.filter(|key| key.is_application()).count(),
            FREE_APPLICATIONS,
        )
}

fn held_since(app: &Application) -> Option<Time> {
    app.status
        .condition(ConditionKind::DeletionHeldWarning)?
        .last_transition_time
}

/// The confirmation of the hold that the application's status shows. One given before the hold
/// began, or before what it holds last changed, was for something else.
///
/// One dated in the future would confirm every hold until then, so it counts only once it is due.
pub fn confirmation(app: &Application, now: Timestamp) -> Option<Time> {
    let since = held_since(app)?;
    app.deletion_approved_at().filter(|approved| {
        *approved >= since && approved.timestamp() <= Time::from(now).after(CLOCK_SKEW)
    })
}

pub fn is_confirmed(operation: &Operation) -> bool {
    operation.info.iter().any(|note| note.name == CONFIRMED)
}

/// A confirmation is for one revision, so an operation that moves to another gives it up.
pub fn withdraw_confirmation(operation: &mut Operation) {
    operation.info.retain(|note| note.name != CONFIRMED);
}
