//! A detector as a safetensors file: one JSON document in the metadata, its long lists of numbers as tensors, and a
//! checksum over both. `docs/model-file.md` describes it.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::stored::{Fault, Reader, Stores, Writer};
use super::{v1, v2, v3, validate};
use crate::{Detector, Error, Result};

/// The version of the model file that this crate writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u64 = 3;
/// The only key of the metadata. With a second, the bytes would depend on a hash map's order.
const DOCUMENT: &str = "svids";
const CHECKSUM: &str = "sha256";
/// The number of bytes that [`opens_as_model`] looks at.
pub(super) const OPENING: usize = 64;

#[derive(Serialize, Deserialize)]
struct Document<D> {
    detector: D,
    version: u64,
}

/// A safetensors file opens with the length of its header, in eight bytes, and the header with its metadata.
pub(super) fn opens_as_model(bytes: &[u8]) -> bool {
    let names_document =
        |header: &[u8]| header.windows(DOCUMENT.len()).take(OPENING).any(|at| at == DOCUMENT.as_bytes());
    matches!(bytes, [_, _, _, _, 0, 0, 0, 0, b'{', header @ ..] if names_document(header))
}

pub(super) fn encode(detector: &Detector) -> Result<Vec<u8>> {
    let bytes = write(detector).map_err(|fault| Error::invalid_data(format!("the model cannot be saved: {fault}")))?;
    // A model that would not open again must never replace one that does.
    decode(&bytes, "the new model").map(|_| bytes)
}

fn write(detector: &Detector) -> Result<Vec<u8>, Fault> {
    let mut writer = Writer::default();
    let detector: v3::Detector = writer.put("detector", detector);
    let text = serde_json::to_string(&Document { detector, version: FORMAT_VERSION })?;
    let mut views = Vec::new();
    for (name, dtype, bytes) in &writer.tensors {
        views.push((name.clone(), TensorView::new(*dtype, vec![8 * bytes.len() / dtype.bitsize()], bytes)?));
    }
    let sum = checksum(&text, &mut views);
    views.push((CHECKSUM.to_owned(), TensorView::new(Dtype::U8, vec![sum.len()], &sum)?));
    Ok(safetensors::serialize(views, Some(HashMap::from([(DOCUMENT.to_owned(), text)])))?)
}

/// Sorts the tensors by name and hashes them after the document.
fn checksum(document: &str, tensors: &mut [(String, TensorView<'_>)]) -> Vec<u8> {
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let mut hasher = Sha256::new();
    let mut add = |bytes: &[u8]| {
        hasher.update((bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    };
    add(document.as_bytes());
    for (name, tensor) in tensors {
        add(name.as_bytes());
        add(tensor.dtype().to_string().as_bytes());
        add(tensor.data());
    }
    hasher.finalize().to_vec()
}

pub(super) fn decode(bytes: &[u8], name: &str) -> Result<Detector> {
    let damaged = |fault: Fault| Error::Damaged { name: name.to_owned(), cause: fault.to_string() };
    let (text, version) = document(bytes).map_err(damaged)?;
    if version > FORMAT_VERSION {
        return Err(Error::Newer { name: name.to_owned(), version, supported: FORMAT_VERSION });
    }
    read(bytes, &text, version).map_err(damaged)
}

/// The text of the document, and its version.
fn document(bytes: &[u8]) -> Result<(String, u64), Fault> {
    if !opens_as_model(bytes) {
        return Err("it does not begin as a model file does".into());
    }
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text = header.metadata().as_ref().and_then(|metadata| metadata.get(DOCUMENT)).ok_or("it holds no detector")?;
    Ok((text.clone(), serde_json::from_str::<Document<Option<IgnoredAny>>>(text)?.version))
}

fn read(bytes: &[u8], text: &str, version: u64) -> Result<Detector, Fault> {
    let file = SafeTensors::deserialize(bytes)?;
    let mut tensors = file.tensors();
    tensors.retain(|(name, _)| name != CHECKSUM);
    if file.tensor(CHECKSUM)?.data() != checksum(text, &mut tensors) {
        return Err("its checksum does not match".into());
    }
    let mut reader = Reader(tensors.into_iter().collect());
    let stored: v3::Detector = match version {
        1 => with_tensor_names::<v1::Detector>(text, &reader)?.upgrade().upgrade()?,
        2 => with_tensor_names::<v2::Detector>(text, &reader)?.upgrade()?,
        3 => serde_json::from_str::<Document<_>>(text)?.detector,
        _ => return Err(format!("there is no format version {version}").into()),
    };
    let detector = stored.load(&mut reader)?;
    validate::detector(&detector).map(|()| detector)
}

/// Versions 1 and 2 have a null in the place of a tensor, whose name is the JSON Pointer to that place.
fn with_tensor_names<D: DeserializeOwned>(text: &str, reader: &Reader<'_>) -> Result<D, Fault> {
    let mut document: Value = serde_json::from_str(text)?;
    for name in reader.0.keys() {
        *document.pointer_mut(name).ok_or("a tensor has no place in the detector")? = name.as_str().into();
    }
    Ok(serde_json::from_value::<Document<D>>(document)?.detector)
}
