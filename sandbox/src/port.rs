//! Loopback ports for programs that must be told a number, and that keep it across restarts.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use anyhow::{Result, bail};

/// Below the ranges from which Linux and macOS assign ports, so that neither an outgoing
/// connection nor a bind to port 0 can take one while its server is down.
const FIRST: u16 = 20_000;
const COUNT: u16 = 10_000;

/// A free TCP port that no other sandbox, in any process, will pick while this lives.
/// Displays as `127.0.0.1:PORT`.
pub struct Port {
    number: u16,
    /// The UDP port of the same number is the lock: exclusive, and freed however we end.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let start = u16::try_from(RandomState::new().hash_one(()) % u64::from(COUNT))?;
        for offset in 0..COUNT {
            let number = FIRST + (start + offset) % COUNT;
            let address = (Ipv4Addr::LOCALHOST, number);
            if let Ok(claim) = UdpSocket::bind(address)
                && TcpListener::bind(address).is_ok()
            {
                return Ok(Self {
                    number,
                    _claim: claim,
                });
            }
        }
        bail!("no free loopback port from {FIRST} to {}", FIRST + COUNT)
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Ipv4Addr::LOCALHOST, self.number)
    }
}
