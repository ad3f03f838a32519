//! The allocator, and giving what has been freed back to the system.
//!
//! mimalloc does that only in the course of later allocations, so a process that falls idle would
//! keep the memory of its last burst of work.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

/// Objects are parsed into many small allocations, at which this is much faster than glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PERIOD: Duration = Duration::from_secs(2);
/// Releasing walks the heap, which is worth it only once the process has worked for this long.
const WORK_SECONDS: f64 = 0.02;

/// For the calling thread's heap, at most once in a period.
pub fn release() {
    thread_local! {
        static ASKED: Cell<Instant> = Cell::new(Instant::now());
        static USED: Cell<f64> = const { Cell::new(0.0) };
    }
    if ASKED.get().elapsed() >= PERIOD {
        ASKED.set(Instant::now());
        let used = tiphys_metrics::cpu_seconds();
        if used.is_none_or(|used| used >= USED.get() + WORK_SECONDS) {
            mimalloc::collect(true);
            USED.set(used.unwrap_or_default());
        }
    }
}

/// For the main thread, which is not one of the runtime's workers.
pub async fn releasing<T>(work: impl Future<Output = T>) -> T {
    let mut work = Box::pin(work);
    loop {
        match tokio::time::timeout(PERIOD, &mut work).await {
            Ok(result) => return result,
            Err(_) => release(),
        }
    }
}
