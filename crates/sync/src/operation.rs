//! The life of an operation around its attempts: naming them, ending them, and retrying.

use std::time::Duration;

use jiff::Timestamp;
use tiphys_model::{OperationState, Phase, Retry, Time, parse_duration};

use crate::HookType;

const TERMINATED: &str = "Operation terminated";

/// One try of one operation of one application.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    id: String,
    revision: String,
    started_at: i64,
}

impl Attempt {
    /// Two operations of one application must not start within the same second.
    pub fn of_sync(app_uid: &str, state: &OperationState) -> Self {
        let revision = state
            .sync_result
            .as_ref()
            .and_then(|result| result.all_revisions().first());
        Self::new(
            app_uid,
            revision.map_or("", String::as_str),
            state.started_at,
            state.retry_count,
        )
    }

    pub fn of_deletion(app_uid: &str, deleted_at: Time) -> Self {
        Self::new(app_uid, "", deleted_at, 0)
    }

    fn new(app_uid: &str, revision: &str, started_at: Time, retry: i64) -> Self {
        let started_at = started_at.timestamp().as_second();
        let revision = revision.chars().take(7).collect();
        Self {
            id: format!("{app_uid}/{started_at}/{retry}/"),
            revision,
            started_at,
        }
    }

    /// What marks the hooks of one type that this attempt creates.
    pub fn run(&self, hook_type: HookType) -> String {
        format!("{}{}", self.id, hook_type.as_str())
    }

    /// Whether a hook with this run is this attempt's.
    pub fn made(&self, run: Option<&str>) -> bool {
        run.is_some_and(|run| run.starts_with(&self.id))
    }

    /// The name for a hook that has only `generateName`: the same after a restart.
    pub fn hook_name(&self, prefix: &str, hook_type: HookType) -> String {
        let separator = if self.revision.is_empty() { "" } else { "-" };
        let suffix = format!(
            "{}{separator}{}-{}",
            self.revision,
            hook_type.as_str(),
            self.started_at
        );
        format!("{prefix}{}", suffix.to_lowercase())
    }
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded(String),
    Failed(String),
    /// It could not be carried out.
    Error(String),
    /// Never retried. The text says why, and may be empty.
    Terminated(String),
}

/// Ends the attempt, and with it the operation unless a retry is due.
pub fn conclude(state: &mut OperationState, outcome: Outcome, now: Timestamp) {
    let may_retry = !matches!(outcome, Outcome::Terminated(_));
    (state.phase, state.message) = match outcome {
        Outcome::Succeeded(message) => (Phase::Succeeded, message),
        Outcome::Failed(message) => (Phase::Failed, message),
        Outcome::Error(message) => (Phase::Error, message),
        Outcome::Terminated(why) if why.is_empty() => (Phase::Failed, TERMINATED.into()),
        Outcome::Terminated(why) => (Phase::Failed, format!("{TERMINATED}: {why}")),
    };
    state.finished_at = Some(now.into());
    if !state.phase.is_failure() || !may_retry {
        return;
    }
    let limit = state.operation.retry.limit;
    if limit >= 0 && state.retry_count >= limit {
        if state.retry_count > 0 {
            state.message += &format!(" (retried {} times)", state.retry_count);
        }
        return;
    }
    match pause(&state.operation.retry, state.retry_count) {
        Ok(pause) => {
            state.phase = Phase::Running;
            state.retry_count += 1;
            let at = Time::from(Time::from(now).after(pause));
            state.message += &format!(". Retrying attempt #{} at {at}", state.retry_count);
        }
        Err(cause) => state.message += &format!(" (not retried: retry.backoff: {cause})"),
    }
}

/// When the next attempt is due, if the operation is between attempts.
pub fn retry_at(state: &OperationState) -> Option<Timestamp> {
    let failed_at = state
        .finished_at
        .filter(|_| state.phase == Phase::Running)?;
    Some(failed_at.after(pause(&state.operation.retry, state.retry_count - 1).unwrap_or_default()))
}

pub fn begin_retry(state: &mut OperationState) {
    state.finished_at = None;
    if let Some(result) = &mut state.sync_result {
        result.resources.clear();
    }
}

pub fn was_terminated(state: &OperationState) -> bool {
    state.message.starts_with(TERMINATED)
}

/// At least a second, which is as fine as the stored time of the failure is.
fn pause(retry: &Retry, earlier_retries: i64) -> Result<Duration, tiphys_model::DurationError> {
    let backoff = retry.backoff.clone().unwrap_or_default();
    let read = |text: &str, default| {
        if text.is_empty() {
            Ok(Duration::from_secs(default))
        } else {
            parse_duration(text)
        }
    };
    let factor = u32::try_from(backoff.factor.unwrap_or(2).max(1)).unwrap_or(u32::MAX);
    let growth = factor.saturating_pow(u32::try_from(earlier_retries.max(0)).unwrap_or(u32::MAX));
    let pause = read(&backoff.duration, 5)?
        .saturating_mul(growth)
        .min(read(&backoff.max_duration, 180)?);
    Ok(pause.max(Duration::from_secs(1)))
}
