use std::sync::Arc;

use foldhash::HashMap;

/// Numbers names from 0 in the order of their first appearance.
#[derive(Debug, Clone, Default)]
pub struct Symbols {
    names: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, u32>,
}

impl Symbols {
    /// The number of `name`, giving it the next one if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.id(name).unwrap_or_else(|| {
            let (id, name) = (self.names.len() as u32, Arc::<str>::from(name));
            self.names.push(name.clone());
            self.ids.insert(name, id);
            id
        })
    }

    /// The number of `name`, if it has one.
    #[inline]
    pub fn id(&self, name: &str) -> Option<u32> {
        self.ids.get(name).copied()
    }

    /// The name with this number. Panics if there is none.
    pub fn name(&self, id: u32) -> &str {
        &self.names[id as usize]
    }

    /// Every name, in the order of their numbers.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    /// How many names there are.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }
}
