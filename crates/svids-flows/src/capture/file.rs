//! The pcap and pcapng containers, read from bytes as they arrive.

use pcap_parser::{
    Block, parse_block_be, parse_block_le, parse_pcap_frame, parse_pcap_frame_be, parse_pcap_frame_modified,
    parse_pcap_header,
};

/// No link carries a longer packet, so a longer record is damage, and is refused before it is buffered.
const RECORD_BYTES: usize = 16 << 20;
const INTERFACES: usize = 1 << 16;
const PCAPNG: [u8; 4] = *b"\n\r\r\n";

/// Why a capture cannot be read further.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CaptureError {
    /// It starts as neither format does.
    #[error("not a pcap or pcapng capture")]
    NotACapture,
    /// It ends within a record.
    #[error("the capture is cut off after {packets} packets")]
    CutOff {
        /// The complete packets before that.
        packets: u64,
    },
    /// A record is impossible.
    #[error("the capture is damaged at byte {offset}, after {packets} packets")]
    Damaged {
        /// Where the record starts.
        offset: u64,
        /// The complete packets before that.
        packets: u64,
    },
}

/// Whether a file that starts with `head` is a capture. Twelve bytes are enough to tell.
pub fn is_capture(head: &[u8]) -> bool {
    let has = |at: usize, magic: u32| {
        [magic.to_le_bytes(), magic.to_be_bytes()].iter().any(|magic| head.get(at..at + 4) == Some(magic))
    };
    [0xa1b2_c3d4, 0xa1b2_3c4d, 0xa1b2_cd34].into_iter().any(|magic| has(0, magic))
        || head.starts_with(&PCAPNG) && has(8, 0x1a2b_3c4d)
}

/// A packet as it was captured.
pub(super) struct Frame<'a> {
    /// Microseconds since 1970.
    pub time: i64,
    pub link_type: u16,
    pub data: &'a [u8],
    /// The bytes at its end that the snapshot length left out.
    pub missing: usize,
}

#[derive(Clone, Copy)]
struct Interface {
    link_type: u16,
    ticks_per_second: u64,
    offset_seconds: i64,
}

impl Interface {
    /// Kept far from overflow, whatever the file says.
    fn microseconds(self, ticks: u64) -> i64 {
        let since_offset = match self.ticks_per_second {
            1_000_000 => i128::from(ticks),
            rate => i128::from(ticks) * 1_000_000 / i128::from(rate),
        };
        (since_offset + i128::from(self.offset_seconds) * 1_000_000).clamp(0, 1 << 56) as i64
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Layout {
    #[default]
    Unknown,
    Pcap,
    /// Kuznetzov's, with longer record headers.
    ModifiedPcap,
    Pcapng,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The start of a record whose end has not arrived.
    pending: Vec<u8>,
    layout: Layout,
    is_big_endian: bool,
    interfaces: Vec<Interface>,
    offset: u64,
    packets: u64,
    last_time: i64,
}

impl Reader {
    /// Visits each packet that `bytes` completes.
    pub fn push(&mut self, bytes: &[u8], mut visit: impl FnMut(Frame<'_>)) -> Result<(), CaptureError> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut rest = &pending[..];
        while let Some((record, after)) = self.record_length(rest)?.and_then(|length| rest.split_at_checked(length)) {
            if let Some(frame) = self.parse(record)? {
                (self.packets, self.last_time) = (self.packets + 1, frame.time);
                visit(frame);
            }
            self.offset += record.len() as u64;
            rest = after;
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
        Ok(())
    }

    /// Checks that the file ended between records.
    pub fn finish(self) -> Result<(), CaptureError> {
        if self.pending.is_empty() {
            Ok(())
        } else if self.layout == Layout::Unknown && !is_capture(&self.pending) {
            Err(CaptureError::NotACapture)
        } else {
            Err(CaptureError::CutOff { packets: self.packets })
        }
    }

    pub fn packets(&self) -> u64 {
        self.packets
    }

    fn damaged(&self) -> CaptureError {
        CaptureError::Damaged { offset: self.offset, packets: self.packets }
    }

    /// The length of the record that `bytes` starts with, once enough of it has arrived.
    #[inline]
    fn record_length(&self, bytes: &[u8]) -> Result<Option<usize>, CaptureError> {
        let Some(head) = bytes.first_chunk::<12>() else { return Ok(None) };
        let word = |at: usize, is_big_endian: bool| {
            let word = [head[at], head[at + 1], head[at + 2], head[at + 3]];
            (if is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }) as usize
        };
        let length = match self.layout {
            Layout::Pcap => word(8, self.is_big_endian).saturating_add(16),
            Layout::ModifiedPcap => word(8, false).saturating_add(24),
            Layout::Unknown if !is_capture(head) => return Err(CaptureError::NotACapture),
            _ if head.starts_with(&PCAPNG) => word(4, head[8] == 0x1a),
            Layout::Unknown => 24,
            Layout::Pcapng => word(4, self.is_big_endian),
        };
        if (12..=RECORD_BYTES).contains(&length) { Ok(Some(length)) } else { Err(self.damaged()) }
    }

    #[inline]
    fn parse<'a>(&mut self, record: &'a [u8]) -> Result<Option<Frame<'a>>, CaptureError> {
        let parsed = match self.layout {
            Layout::Pcap if self.is_big_endian => parse_pcap_frame_be(record),
            Layout::Pcap => parse_pcap_frame(record),
            Layout::ModifiedPcap => parse_pcap_frame_modified(record),
            Layout::Unknown if !record.starts_with(&PCAPNG) => return self.pcap_header(record).map(|()| None),
            _ => return self.block(record),
        };
        let (_, frame) = parsed.map_err(|_| self.damaged())?;
        let interface = self.interfaces[0];
        let ticks = u64::from(frame.ts_sec) * interface.ticks_per_second + u64::from(frame.ts_usec);
        let missing = frame.origlen.saturating_sub(frame.caplen) as usize;
        Ok(Some(Frame {
            time: interface.microseconds(ticks),
            link_type: interface.link_type,
            data: frame.data,
            missing,
        }))
    }

    fn pcap_header(&mut self, record: &[u8]) -> Result<(), CaptureError> {
        let (_, header) = parse_pcap_header(record).map_err(|_| self.damaged())?;
        let ticks_per_second = if header.is_nanosecond_precision() { 1_000_000_000 } else { 1_000_000 };
        self.interfaces = vec![Interface { link_type: header.network.0 as u16, ticks_per_second, offset_seconds: 0 }];
        self.is_big_endian = header.is_bigendian();
        self.layout = if header.is_modified_format() { Layout::ModifiedPcap } else { Layout::Pcap };
        Ok(())
    }

    fn block<'a>(&mut self, record: &'a [u8]) -> Result<Option<Frame<'a>>, CaptureError> {
        let damaged = self.damaged();
        let (_, block) =
            if self.is_big_endian { parse_block_be(record) } else { parse_block_le(record) }.map_err(|_| damaged)?;
        let (interface, ticks, data, length) = match block {
            Block::SectionHeader(section) => {
                (self.layout, self.is_big_endian) = (Layout::Pcapng, section.big_endian());
                self.interfaces.clear();
                return Ok(None);
            }
            Block::InterfaceDescription(interface) => {
                let base: u64 = if interface.if_tsresol & 0x80 == 0 { 10 } else { 2 };
                let rate = base.checked_pow((interface.if_tsresol & 0x7f).into());
                let ticks_per_second = rate.filter(|_| self.interfaces.len() < INTERFACES).ok_or(damaged)?;
                // The parser reads this option as little-endian in either kind of section.
                let offset = interface.if_tsoffset;
                let offset_seconds = if self.is_big_endian { offset.swap_bytes() } else { offset };
                self.interfaces.push(Interface {
                    link_type: interface.linktype.0 as u16,
                    ticks_per_second,
                    offset_seconds,
                });
                return Ok(None);
            }
            Block::EnhancedPacket(packet) => {
                let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
                (packet.if_id, Some(ticks), packet.data.get(..packet.caplen as usize).ok_or(damaged)?, packet.origlen)
            }
            Block::SimplePacket(packet) => {
                (0, None, packet.data.get(..packet.origlen as usize).unwrap_or(packet.data), packet.origlen)
            }
            _ => return Ok(None),
        };
        let interface = self.interfaces.get(interface as usize).ok_or(damaged)?;
        let time = ticks.map_or(self.last_time, |ticks| interface.microseconds(ticks));
        let missing = (length as usize).saturating_sub(data.len());
        Ok(Some(Frame { time, link_type: interface.link_type, data, missing }))
    }
}
