//! Follows a TCP connection's flags and sequence numbers, to give the `conn_state` and `history` that Zeek documents.

use super::packet::{ACK, FIN, RST, SYN, TcpHeader};

/// A hostile stream can repeat some letters without end.
const HISTORY_LETTERS: usize = 64;

/// Adds `letter` for the originator (side 0) or the responder.
pub(super) fn record(history: &mut String, side: usize, letter: char) {
    if history.len() < HISTORY_LETTERS {
        history.push(if side == 0 { letter.to_ascii_uppercase() } else { letter });
    }
}

/// What one side has sent. Positions count from its first sequence number and do not wrap.
#[derive(Default)]
struct Side {
    first_sequence: Option<u32>,
    /// The union of its packets' flags.
    flags: u8,
    /// The position after the last that it sent.
    sent: i64,
    /// The same, or what the peer has acknowledged if that is more.
    reached: i64,
    /// The flags and sequence number of its last SYN, FIN or RST.
    last_control: Option<(u8, u32)>,
    has_data: bool,
    has_bare_ack: bool,
    retransmissions: u32,
    zero_windows: u32,
    gaps: u32,
}

impl Side {
    fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    /// The position nearest to the present one that has this sequence number.
    fn position(&self, first: u32, sequence: u32) -> i64 {
        self.reached + i64::from(sequence.wrapping_sub(first).wrapping_sub(self.reached as u32) as i32)
    }

    fn bytes(&self) -> u64 {
        (self.reached - i64::from(self.has(SYN)) - i64::from(self.has(FIN))).max(0) as u64
    }
}

/// Counts one more, and tells whether it is the first, tenth, hundredth and so on.
fn is_milestone(count: &mut u32) -> bool {
    *count = count.saturating_add(1);
    *count == 10u32.pow(count.ilog10())
}

#[derive(Default)]
pub(super) struct Tcp {
    sides: [Side; 2],
    pub missed_bytes: u64,
}

impl Tcp {
    /// Takes a segment from `side`, with `length` bytes of payload.
    #[inline]
    pub fn add(&mut self, side: usize, header: TcpHeader, length: u32, history: &mut String) {
        let [originator, responder] = &mut self.sides;
        let (own, peer) = if side == 0 { (originator, responder) } else { (responder, originator) };
        let control = header.flags & (SYN | FIN | RST);
        if control != 0 {
            if own.last_control.replace((control, header.sequence)) != Some((control, header.sequence)) {
                let letter = match control {
                    SYN if header.flags & ACK == 0 => 's',
                    SYN => 'h',
                    FIN => 'f',
                    RST => 'r',
                    _ if control & SYN == 0 => 'i',
                    _ => 'q',
                };
                record(history, side, letter);
            }
        } else if length > 0 {
            if !std::mem::replace(&mut own.has_data, true) {
                record(history, side, 'd');
            }
        } else if header.flags & ACK != 0 && !std::mem::replace(&mut own.has_bare_ack, true) {
            record(history, side, 'a');
        }

        // A reset's sequence number is often unrelated to the stream.
        if control & RST == 0 {
            let first = *own.first_sequence.get_or_insert(header.sequence);
            let end = own.position(first, header.sequence) + i64::from(length) + i64::from(control.count_ones());
            if length > 0 && end <= own.sent && is_milestone(&mut own.retransmissions) {
                record(history, side, 't');
            }
            own.sent = own.sent.max(end);
            own.reached = own.reached.max(end);
            let is_open = control == 0 && !own.has(FIN | RST) && !peer.has(FIN | RST);
            if header.window == 0 && is_open && is_milestone(&mut own.zero_windows) {
                record(history, side, 'w');
            }
            if let Some(first) = peer.first_sequence.filter(|_| header.flags & ACK != 0 && control & SYN == 0) {
                let acknowledged = peer.position(first, header.acknowledgement);
                // One position more may be a FIN that was not captured.
                if acknowledged > peer.reached + 1 {
                    self.missed_bytes += (acknowledged - peer.reached) as u64;
                    peer.reached = acknowledged;
                    if is_milestone(&mut peer.gaps) {
                        record(history, 1 - side, 'g');
                    }
                }
            }
        }
        own.flags |= header.flags;
    }

    /// Whether both sides have finished, or one has reset.
    pub fn is_closed(&self) -> bool {
        self.sides.iter().all(|side| side.has(FIN)) || self.sides.iter().any(|side| side.has(RST))
    }

    /// Whether the originator has sent a SYN, has not given up, and has heard nothing.
    pub fn is_attempt(&self) -> bool {
        let [originator, responder] = &self.sides;
        originator.flags & (SYN | FIN | RST) == SYN && responder.flags == 0
    }

    /// Whether the originator has sent nothing but SYNs.
    pub fn is_only_syn(&self) -> bool {
        !self.sides[0].has(ACK)
    }

    /// Whether this segment from `side` opens another connection between the same ports.
    pub fn is_superseded_by(&self, side: usize, header: TcpHeader) -> bool {
        let is_other = || self.sides[side].first_sequence.is_some_and(|first| first != header.sequence);
        header.flags & (SYN | ACK | RST | FIN) == SYN && (self.is_closed() || is_other())
    }

    pub fn bytes(&self) -> [u64; 2] {
        self.sides.each_ref().map(Side::bytes)
    }

    pub fn state(&self) -> &'static str {
        let [originator, responder] = &self.sides;
        let is_midstream = |side: &Side| !side.has(SYN | FIN);
        if originator.has(FIN) && responder.has(FIN) {
            "SF"
        } else if responder.has(RST) {
            let is_refused = originator.has(SYN) && !responder.has(SYN) && !originator.has(FIN);
            if is_refused || originator.has(RST) && self.bytes() == [0, 0] {
                "REJ"
            } else if is_midstream(originator) && !originator.has(RST) {
                "RSTRH"
            } else {
                "RSTR"
            }
        } else if originator.has(RST) {
            match (is_midstream(responder), originator.has(SYN)) {
                (false, _) => "RSTO",
                (true, true) => "RSTOS0",
                (true, false) => "OTH",
            }
        } else if originator.has(FIN) {
            if is_midstream(responder) { "SH" } else { "S2" }
        } else if responder.has(FIN) {
            if is_midstream(originator) { "SHR" } else { "S3" }
        } else if self.is_attempt() {
            "S0"
        } else if originator.has(SYN) && responder.has(SYN) {
            "S1"
        } else {
            "OTH"
        }
    }
}
