//! How much one run may use, and what it has left.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Lua instructions and steps of pattern matching.
    steps: u64,
    /// For instructions that are few but slow, such as joining large strings.
    time: Duration,
    /// Bytes, beyond what the input takes.
    pub(crate) memory: usize,
}

impl Limits {
    pub(crate) const FULL: Self = Self {
        steps: 10_000_000,
        time: Duration::from_secs(5),
        memory: 32 << 20,
    };
    pub(crate) const SHORT: Self = Self {
        steps: 100_000,
        time: Duration::from_millis(250),
        memory: 2 << 20,
    };
}

pub(crate) struct Budget {
    steps: Cell<u64>,
    deadline: Instant,
    out_of: Cell<Option<Resource>>,
}

#[derive(Clone, Copy)]
enum Resource {
    Time,
    Memory,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            steps: Cell::new(limits.steps),
            deadline: Instant::now() + limits.time,
            out_of: Cell::new(None),
        }
    }

    pub(crate) fn steps_left(&self) -> u64 {
        self.steps.get()
    }

    /// Once this has failed, it always does.
    pub(crate) fn spend(&self, steps: u64) -> Result<(), Error> {
        self.steps.set(self.steps.get().saturating_sub(steps));
        if self.out_of.get().is_none() && (self.steps.get() == 0 || Instant::now() > self.deadline)
        {
            self.out_of.set(Some(Resource::Time));
        }
        self.overrun().map_or(Ok(()), Err)
    }

    pub(crate) fn note_out_of_memory(&self) {
        self.out_of.set(Some(Resource::Memory));
    }

    pub(crate) fn overrun(&self) -> Option<Error> {
        self.out_of.get().map(|resource| match resource {
            Resource::Time => Error::TooLong,
            Resource::Memory => Error::TooMuchMemory,
        })
    }
}
