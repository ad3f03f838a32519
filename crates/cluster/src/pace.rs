//! How many requests one API server has at a time: fewer while it refuses them, or is slow.

use std::{convert::Infallible, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

const MOST: usize = 64;
const FEWEST: usize = 4;
/// For a request, and again for the probe that tells a slow server from a slow admission webhook.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Pace {
    places: Semaphore,
    window: Mutex<Window>,
    /// When the last probe ended, and whether it was quick.
    probed: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

struct Window {
    size: usize,
    /// Places in use that go when they are given back.
    owed: usize,
    /// Quick replies since the size last changed.
    quick: usize,
    halved_at: Option<Instant>,
    refused_at: Option<Instant>,
}

/// The right to have one request under way.
pub(crate) struct Place<'a> {
    pace: &'a Pace,
    since: Instant,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            places: Semaphore::new(MOST),
            window: Mutex::new(Window {
                size: MOST,
                owed: 0,
                quick: 0,
                halved_at: None,
                refused_at: None,
            }),
            probed: tokio::sync::Mutex::default(),
        }
    }
}

impl Pace {
    pub fn limit(&self) -> usize {
        self.window.lock().size
    }

    /// First come, first served.
    pub async fn enter(&self) -> Place<'_> {
        if let Ok(permit) = self.places.acquire().await {
            permit.forget();
        }
        Place {
            pace: self,
            since: Instant::now(),
        }
    }

    /// The server has turned away a request that was sent at this time, for having too many.
    pub fn refused(&self, sent: Instant) {
        self.window.lock().refused_at = Some(Instant::now());
        self.halve(sent);
    }

    /// Requests that were under way at the last halving tell nothing of its effect.
    fn halve(&self, sent: Instant) {
        let mut window = self.window.lock();
        if window.halved_at.is_some_and(|then| sent <= then) {
            return;
        }
        let fewer = window.size - FEWEST.max(window.size / 2);
        window.size -= fewer;
        window.owed += fewer - self.places.forget_permits(fewer);
        (window.halved_at, window.quick) = (Some(Instant::now()), 0);
    }

    /// By one place for each window of quick replies.
    fn grow(&self) {
        let mut window = self.window.lock();
        window.quick += usize::from(window.size < MOST);
        if window.quick == window.size {
            (window.size, window.quick) = (window.size + 1, 0);
            self.give(&mut window);
        }
    }

    fn give(&self, window: &mut Window) {
        match window.owed {
            0 => self.places.add_permits(1),
            _ => window.owed -= 1,
        }
    }

    /// One probe answers for all who ask at about the same time.
    async fn is_quick<P: Future<Output = bool>>(&self, probe: &impl Fn() -> P) -> bool {
        let mut last = self.probed.lock().await;
        if let Some((_, is_quick)) = last.filter(|(then, _)| then.elapsed() < PATIENCE) {
            return is_quick;
        }
        let is_quick = timeout(PATIENCE, Box::pin(probe())).await == Ok(true);
        *last = Some((Instant::now(), is_quick));
        is_quick
    }
}

impl Place<'_> {
    /// Keeps the place until `request` ends, or until it is late while `probe` passes at once. It then
    /// waits on something of its own, and must hold up no other.
    pub async fn during<T, P: Future<Output = bool>>(
        self,
        request: impl Future<Output = T>,
        probe: impl Fn() -> P,
    ) -> T {
        let (pace, since, mut place) = (self.pace, self.since, Some(self));
        let oversee = async {
            loop {
                sleep(PATIENCE).await;
                if pace.window.lock().refused_at >= Some(since) {
                    continue;
                } else if pace.is_quick(&probe).await {
                    place = None;
                    return std::future::pending::<Infallible>().await;
                }
                pace.halve(since);
            }
        };
        let reply = tokio::select! {
            biased;
            reply = request => reply,
            never = oversee => match never {},
        };
        match place {
            Some(_) if since.elapsed() <= PATIENCE => pace.grow(),
            Some(_) => pace.halve(since),
            None => {}
        }
        reply
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.pace.give(&mut self.pace.window.lock());
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;

    use super::*;

    /// Sends them all at once, each taking `millis`. Returns how many were under way as each began.
    async fn burst(pace: &Pace, count: usize, millis: u64, is_quick: bool) -> Vec<usize> {
        let open = Cell::new(0);
        let request = || async {
            open.set(open.get() + 1);
            let seen = open.get();
            sleep(Duration::from_millis(millis)).await;
            open.set(open.get() - 1);
            seen
        };
        let probe = || async { is_quick || std::future::pending().await };
        join_all((0..count).map(|_| async { pace.enter().await.during(request(), probe).await }))
            .await
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_server_gets_fewer_requests_until_it_is_quick_again() {
        for millis in [1500, 20_000] {
            let pace = Pace::default();
            let open = burst(&pace, 300, millis, false).await;
            assert_eq!((open.iter().max(), open[299]), (Some(&MOST), FEWEST));
            let open = burst(&pace, 2500, 10, true).await;
            assert_eq!((open.iter().max(), pace.limit()), (Some(&MOST), MOST));
            assert_eq!(pace.places.available_permits(), MOST);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_on_a_quick_server_make_way() {
        let (pace, start) = (Pace::default(), Instant::now());
        let other = async {
            sleep(PATIENCE / 2).await;
            drop(pace.enter().await);
            start.elapsed()
        };
        let (_, waited) = tokio::join!(burst(&pace, MOST, 30_000, true), other);
        assert_eq!((waited, pace.limit()), (PATIENCE, MOST));
    }

    #[tokio::test(start_paused = true)]
    async fn refusals_of_one_burst_halve_once_and_keep_their_places() {
        let (pace, start) = (Pace::default(), Instant::now());
        let refused = async {
            sleep(PATIENCE / 2).await;
            (0..MOST).for_each(|_| pace.refused(start));
            assert_eq!(pace.limit(), MOST / 2);
            drop(pace.enter().await);
            start.elapsed().as_secs()
        };
        let (_, waited) = tokio::join!(burst(&pace, MOST, 5000, true), refused);
        assert_eq!((waited, pace.places.available_permits()), (5, MOST / 2));
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_are_dropped_give_their_places_back() {
        let pace = Pace::default();
        let ended = timeout(PATIENCE * 5, burst(&pace, 200, 60_000, false)).await;
        assert!(ended.is_err());
        assert_eq!(pace.places.available_permits(), pace.limit());
    }
}
