//! Finds the IP packet in a link-layer frame.

/// Why a frame adds to no flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Skip {
    /// It is sound, but not TCP, UDP or ICMP.
    OtherProtocol,
    /// A header is cut short or impossible.
    Malformed,
    UnknownLinkType,
}

const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
const MPLS: u16 = 0x8847;
const ETHERNET: u16 = 0x6558;
const PPP: u16 = 0x880b;

#[inline]
pub(super) fn after(data: &[u8], length: usize) -> Result<&[u8], Skip> {
    data.get(length..).ok_or(Skip::Malformed)
}

#[inline]
pub(super) fn head<const N: usize>(data: &[u8]) -> Result<[u8; N], Skip> {
    data.first_chunk().copied().ok_or(Skip::Malformed)
}

#[inline]
pub(super) fn word(data: &[u8], at: usize) -> Result<u16, Skip> {
    head(after(data, at)?).map(u16::from_be_bytes)
}

/// The link types are those of tcpdump's `LINKTYPE_` list.
#[inline]
pub(super) fn ip_packet(link_type: u16, frame: &[u8]) -> Result<&[u8], Skip> {
    match link_type {
        1 => by_ether_type(ETHERNET, frame),
        // Loopback. Its address families differ between systems, so the IP version decides.
        0 | 108 => after(frame, 4),
        12 | 14 | 101 | 228 | 229 => Ok(frame),
        9 | 50 => by_ether_type(PPP, frame),
        51 => by_ether_type(0x8864, frame),
        // Cisco HDLC, then the two versions of Linux cooked capture.
        104 => by_ether_type(word(frame, 2)?, after(frame, 4)?),
        113 => by_ether_type(word(frame, 14)?, after(frame, 16)?),
        276 => by_ether_type(word(frame, 0)?, after(frame, 20)?),
        105 => wifi(frame),
        // Radiotap.
        127 => wifi(after(frame, word(frame, 2)?.swap_bytes().into())?),
        _ => Err(Skip::UnknownLinkType),
    }
}

/// Each round takes off one header, so the loop ends.
#[inline]
fn by_ether_type(mut ether_type: u16, mut data: &[u8]) -> Result<&[u8], Skip> {
    loop {
        (ether_type, data) = match ether_type {
            IPV4 | IPV6 => return Ok(data),
            ETHERNET => (word(data, 12)?, after(data, 14)?),
            // VLAN tags.
            0x8100 | 0x88a8 | 0x9100 => (word(data, 2)?, after(data, 4)?),
            MPLS | 0x8848 => match head::<5>(data)? {
                [_, _, bottom, _, _] if bottom & 1 == 0 => (MPLS, &data[4..]),
                [.., next] if matches!(next >> 4, 4 | 6) => (IPV4, &data[4..]),
                // A pseudowire's control word comes before its Ethernet frame.
                [.., next] if next >> 4 == 0 => (ETHERNET, after(data, 8)?),
                _ => return Err(Skip::OtherProtocol),
            },
            // A PPPoE session.
            0x8864 => (PPP, after(data, 6)?),
            PPP => match data.strip_prefix(b"\xff\x03").unwrap_or(data) {
                [0, 0x21 | 0x57, rest @ ..] | [0x21 | 0x57, rest @ ..] => (IPV4, rest),
                [0x02, 0x81, rest @ ..] => (MPLS, rest),
                _ => return Err(Skip::OtherProtocol),
            },
            // A length, followed by an LLC header.
            ..=1500 if data.starts_with(b"\xaa\xaa\x03\0\0\0") => (word(data, 6)?, after(data, 8)?),
            _ => return Err(Skip::OtherProtocol),
        };
    }
}

/// Unencrypted 802.11 data frames.
fn wifi(frame: &[u8]) -> Result<&[u8], Skip> {
    let [kind, flags] = head(frame)?;
    let (is_data, is_protected, has_qos) = (kind & 0x4c == 0x08, flags & 0x40 != 0, kind & 0x80 != 0);
    if !is_data || is_protected {
        return Err(Skip::OtherProtocol);
    }
    let fourth_address = if flags & 3 == 3 { 6 } else { 0 };
    let control = if has_qos { 2 + 4 * usize::from(flags >> 7) } else { 0 };
    by_ether_type(0, after(frame, 24 + fourth_address + control)?)
}

/// The IP packet in a GRE packet (RFC 2784 and 2890), or in the ERSPAN of a switch's mirror port.
pub(super) fn in_gre(data: &[u8]) -> Result<&[u8], Skip> {
    let (flags, ether_type) = (word(data, 0)?, word(data, 2)?);
    // The checksum, key, sequence and acknowledgement fields are each optional.
    let payload = after(data, 4 + 4 * (flags & 0xb080).count_ones() as usize)?;
    match ether_type {
        0x88be => by_ether_type(ETHERNET, after(payload, if flags & 0x1000 == 0 { 0 } else { 8 })?),
        0x22eb => by_ether_type(ETHERNET, after(payload, 12 + 8 * usize::from(word(payload, 10)? & 1))?),
        _ => by_ether_type(ether_type, payload),
    }
}
