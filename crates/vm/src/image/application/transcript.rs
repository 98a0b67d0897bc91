//! All that the verifier learnt about other classes while it checked one.
//!
//! Its verdict depends on nothing else but the class's own bytes. So a later run asks the same questions in
//! the same order, which loads the same classes, and if the answers are the same, so is the verdict.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use tenure_classfile::AccessFlags;
use tenure_classfile::verify::Hierarchy;

#[derive(Serialize, Deserialize)]
enum Question<'a> {
    Load { name: &'a [u8] },
    Declared { class: usize, name: &'a [u8], descriptor: &'a [u8] },
}

/// A hierarchy that writes down each question and its answer.
pub(crate) struct Transcript<H: Hierarchy<'static>> {
    inner: H,
    /// The transcript names classes by their place here. Each is described when it first appears.
    seen: Vec<H::Class>,
    loaded: Vec<H::Class>,
    bytes: RefCell<Vec<u8>>,
}

impl<H: Hierarchy<'static>> Transcript<H> {
    pub fn new(inner: H) -> Self {
        let mut transcript = Self { inner, seen: Vec::new(), loaded: Vec::new(), bytes: RefCell::default() };
        transcript.describe(transcript.current());
        transcript
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes.into_inner()
    }

    fn write(&self, item: impl Serialize) {
        self.bytes.replace(postcard::to_extend(&item, self.bytes.take()).expect("a vector has room"));
    }

    fn place(&self, class: H::Class) -> Option<usize> {
        self.seen.iter().position(|&seen| seen == class)
    }

    /// Settles every question about a class and its superclasses, but for their members.
    fn describe(&mut self, class: H::Class) {
        let mut next = Some(class);
        while let Some(class) = next {
            let place = self.place(class);
            self.write(place);
            if place.is_some() {
                return;
            }
            self.seen.push(class);
            next = self.superclass(class);
            self.write((
                self.name(class),
                self.is_interface(class),
                self.is_in_current_package(class),
                next.is_some(),
            ));
        }
    }

    /// Asks an earlier transcript's questions for as long as the answers agree. Returns whether all did.
    pub fn agrees_with(&mut self, earlier: &[u8]) -> Result<bool, H::Error> {
        let mut agreed = 0;
        loop {
            let written = self.bytes.get_mut().len();
            if written == agreed || earlier.get(agreed..written) != Some(&self.bytes.get_mut()[agreed..]) {
                return Ok(false);
            } else if written == earlier.len() {
                return Ok(true);
            }
            agreed = written;
            match postcard::from_bytes(&earlier[agreed..]) {
                Ok(Question::Load { name }) => drop(self.load(name)?),
                Ok(Question::Declared { class, name, descriptor }) if class < self.seen.len() => {
                    self.declared(self.seen[class], name, descriptor);
                }
                _ => return Ok(false),
            }
        }
    }

    /// Forgets what has been asked.
    pub fn restart(self) -> Self {
        Self::new(self.inner)
    }
}

impl<H: Hierarchy<'static>> Hierarchy<'static> for Transcript<H> {
    type Class = H::Class;
    type Error = H::Error;

    fn load(&mut self, name: &[u8]) -> Result<H::Class, H::Error> {
        let class = self.inner.load(name)?;
        if !self.loaded.contains(&class) {
            self.loaded.push(class);
            self.write(Question::Load { name });
            self.describe(class);
        }
        Ok(class)
    }

    fn declared(&self, class: H::Class, name: &[u8], descriptor: &[u8]) -> Option<AccessFlags> {
        let flags = self.inner.declared(class, name, descriptor);
        self.write(Question::Declared {
            class: self.place(class).expect("it came from here"),
            name,
            descriptor,
        });
        self.write(flags.map(|flags| flags.bits()));
        flags
    }

    fn current(&self) -> H::Class {
        self.inner.current()
    }

    fn name(&self, class: H::Class) -> &'static [u8] {
        self.inner.name(class)
    }

    fn superclass(&self, class: H::Class) -> Option<H::Class> {
        self.inner.superclass(class)
    }

    fn is_interface(&self, class: H::Class) -> bool {
        self.inner.is_interface(class)
    }

    fn has_direct_interface(&self, name: &[u8]) -> bool {
        self.inner.has_direct_interface(name)
    }

    fn is_in_current_package(&self, class: H::Class) -> bool {
        self.inner.is_in_current_package(class)
    }
}
