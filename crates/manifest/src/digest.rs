//! Content hashes, for cache keys and for telling whether something changed.

use std::{fmt, io};

use serde::Serialize;
use sha2::{Digest as _, Sha256};

/// The first 128 bits of a SHA-256 hash.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 16]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Hasher::default().bytes(bytes).finish()
    }

    pub fn of_json(value: &impl Serialize) -> Self {
        Hasher::default().json(value).finish()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Hashes a sequence of parts. Part boundaries count: `"ab", "c"` differs from `"a", "bc"`.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn digest(&mut self, digest: Digest) -> &mut Self {
        self.bytes(&digest.0)
    }

    pub fn json(&mut self, value: &impl Serialize) -> &mut Self {
        // The sink cannot fail, and a value that is not JSON hashes as the part that is.
        let _ = serde_json::to_writer(Sink(&mut self.0), value);
        self.0.update([0]);
        self
    }

    pub fn finish(&mut self) -> Digest {
        let mut short = [0; 16];
        short.copy_from_slice(&self.0.finalize_reset()[..16]);
        Digest(short)
    }
}

struct Sink<'a>(&'a mut Sha256);

impl io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
