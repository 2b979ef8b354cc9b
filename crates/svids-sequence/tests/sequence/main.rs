//! Each method against a case worked by hand or a plain rewriting of it, and the rules that all share.

mod by_hand;
mod shared_rules;
