#![doc = include_str!("../README.md")]

mod bayes_markov;
mod closeness;
mod compression;
mod counts;
mod error;
mod hybrid_markov;
mod ipam;
mod method;
mod mixture_chain;
mod naive_bayes;
mod profile;
mod sequence_match;
mod stide;
mod uniqueness;

pub use bayes_markov::BayesMarkov;
pub use closeness::Closeness;
pub use compression::Compression;
pub use error::Error;
pub use hybrid_markov::HybridMarkov;
pub use ipam::Ipam;
pub use method::Method;
pub use naive_bayes::NaiveBayes;
pub use profile::Profile;
pub use sequence_match::SequenceMatch;
pub use stide::Stide;
pub use uniqueness::Uniqueness;
