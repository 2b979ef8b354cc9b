//! The flow record.

use crate::address::Address;

/// What every flow log says of a conversation. `None` stands for what this log does not say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Flow {
    /// The start, in seconds since 1970.
    pub time: f64,
    /// The host that began it.
    pub source: Address,
    /// The host that it was addressed to.
    pub destination: Address,
    /// The source's port.
    pub source_port: Option<u16>,
    /// The destination's port.
    pub destination_port: Option<u16>,
    /// The IP protocol number: 6 for TCP, 17 for UDP and 1 for ICMP of either version.
    pub protocol: Option<u8>,
    /// In seconds.
    pub duration: Option<f64>,
    /// Bytes from the source and from the destination, with their headers where the log counts those.
    pub bytes: [Option<u64>; 2],
    /// Packets from the source and from the destination.
    pub packets: [Option<u64>; 2],
    /// False if the destination was silent or refused.
    pub answered: Option<bool>,
}

impl Flow {
    /// A flow of which only the time and the hosts are known.
    pub fn new(time: f64, source: Address, destination: Address) -> Self {
        Self {
            time,
            source,
            destination,
            source_port: None,
            destination_port: None,
            protocol: None,
            duration: None,
            bytes: [None; 2],
            packets: [None; 2],
            answered: None,
        }
    }

    /// The port of the service asked for. ICMP has none, whatever a log puts in that column.
    pub fn service_port(&self) -> Option<u16> {
        self.destination_port.filter(|_| self.protocol != Some(ICMP))
    }
}

pub(crate) const ICMP: u8 = 1;
pub(crate) const TCP: u8 = 6;
pub(crate) const UDP: u8 = 17;
pub(crate) const ICMP_V6: u8 = 58;
