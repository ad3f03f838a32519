//! Waiting on a condition, in place of sleeping.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep, timeout_at};

/// Long enough for a busy two-core machine: only a failing test ever waits this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

/// Calls `check` until it succeeds. After two minutes, fails with `description` and the last error.
pub async fn eventually<T, F>(description: &str, check: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    eventually_within(DEADLINE, description, check).await
}

/// [`eventually`] with another deadline.
pub async fn eventually_within<T, F>(
    limit: Duration,
    description: &str,
    mut check: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(20);
    let mut last_error = anyhow!("the check never returned");
    while Instant::now() < deadline {
        match timeout_at(deadline, check()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last_error = error,
            Err(_) => break,
        }
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(250));
    }
    Err(last_error.context(format!("gave up after {limit:?} on: {description}")))
}
