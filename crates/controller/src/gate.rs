//! Bounds how many applications work on the cluster at once.

use std::{pin::pin, time::Duration};

use tokio::sync::Semaphore;

const ROUTINE_SLOTS: usize = 16;
const URGENT_SLOTS: usize = 8;
/// Work that takes longer is waiting on something slow, such as an admission webhook, and gives up
/// its slot so that a few such applications cannot stall the rest.
const SLOT_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Urgency {
    Routine,
    /// A person is waiting. These have slots of their own, and never queue behind routine work.
    Urgent,
}

pub(crate) struct Gate {
    routine: Semaphore,
    urgent: Semaphore,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            routine: Semaphore::new(ROUTINE_SLOTS),
            urgent: Semaphore::new(URGENT_SLOTS),
        }
    }
}

impl Gate {
    /// The work is made only when its turn has come, so that a long queue holds little memory.
    pub async fn run<F: Future>(&self, urgency: Urgency, work: impl FnOnce() -> F) -> F::Output {
        let slots = if urgency == Urgency::Urgent {
            &self.urgent
        } else {
            &self.routine
        };
        let slot = slots.acquire().await;
        let mut work = pin!(Box::pin(work()));
        if let Ok(output) = tokio::time::timeout(SLOT_TIME, &mut work).await {
            return output;
        }
        drop(slot);
        work.await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn stuck_work_delays_people_not_at_all_and_the_rest_not_for_long() {
        let gate = Arc::new(Gate::default());
        for _ in 0..ROUTINE_SLOTS {
            let gate = gate.clone();
            tokio::spawn(
                async move { gate.run(Urgency::Routine, std::future::pending::<()>).await },
            );
        }
        tokio::task::yield_now().await;
        let start = Instant::now();
        assert_eq!(
            gate.run(Urgency::Urgent, || async { start.elapsed() })
                .await,
            Duration::ZERO
        );
        assert_eq!(
            gate.run(Urgency::Routine, || async { start.elapsed() })
                .await,
            SLOT_TIME
        );
    }
}
