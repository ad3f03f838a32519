//! A task with a thread and runtime of its own, which outlives any caller's runtime.

use std::thread::{self, JoinHandle};

use anyhow::Result;
use tokio::sync::oneshot;

/// Runs until dropped.
pub(crate) struct Background {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Background {
    pub(crate) fn spawn(
        name: &'static str,
        task: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let run = || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()?;
                runtime.block_on(async {
                    tokio::select! {
                        result = task => result,
                        _ = stopped => Ok(()),
                    }
                })
            };
            if let Err(error) = run() {
                eprintln!("sandbox: {name} stopped: {error:#}");
            }
        })?;
        Ok(Self {
            running: Some((stop, thread)),
        })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
