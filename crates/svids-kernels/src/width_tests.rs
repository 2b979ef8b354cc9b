//! Bit-identity across vector widths.
