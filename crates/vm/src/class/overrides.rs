//! How a class's methods change its superclass's vtable (JVMS 5.4.5).

use tenure_classfile::AccessFlags;
use tenure_classfile::names::{dotted, package_of};

use super::member::signature_hash;
use super::{Blueprint, Dispatch, Method};
use crate::{JResult, JavaThread, throw};

pub(super) struct Overrides {
    /// One for each method.
    pub dispatch: Vec<Dispatch>,
    /// Pairs of a vtable index and the index of the method that takes it over.
    pub replaced: Vec<(u16, u16)>,
    /// The indexes of the methods that get new entries.
    pub appended: Vec<u16>,
}

impl Overrides {
    pub fn find(thread: &mut JavaThread, plan: &Blueprint<'_>) -> JResult<Self> {
        let (file, pool) = (plan.file, plan.file.pool());
        let inherited = plan
            .superclass
            .filter(|_| !file.flags.is_interface())
            .map_or(&[][..], |class| class.vtable.get());
        let hashes: Vec<u32> = inherited.iter().map(|method| method.signature_hash).collect();
        let package = package_of(plan.hidden_name.unwrap_or(file.name()));
        let visible = |method: &Method| {
            method.flags.intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED)
                || (method.class.loader == plan.loader && method.class.package() == package)
        };
        let mut this = Self {
            dispatch: Vec::with_capacity(file.methods.len()),
            replaced: Vec::new(),
            appended: Vec::new(),
        };
        for (index, member) in (0..).zip(&file.methods) {
            let (name, descriptor) = (pool.utf8(member.name), pool.utf8(member.descriptor));
            if member.flags.intersects(AccessFlags::STATIC | AccessFlags::PRIVATE) || name.starts_with(b"<") {
                this.dispatch.push(Dispatch::Direct);
                continue;
            } else if file.flags.is_interface() {
                this.dispatch.push(Dispatch::Interface);
                continue;
            }
            let hash = signature_hash(name, descriptor);
            let mut slot = None;
            for (position, method) in
                (0..).zip(inherited).filter(|(position, _)| hashes[usize::from(*position)] == hash)
            {
                if *method.name != *name || *method.descriptor != *descriptor || !visible(method) {
                    continue;
                }
                if method.flags.is_final() {
                    let name = dotted(file.name());
                    throw!(
                        thread,
                        IncompatibleClassChangeError,
                        "class {name} overrides final method {}.{}{}",
                        method.class,
                        method.name,
                        method.descriptor
                    );
                }
                this.replaced.push((position, index));
                slot = slot.or(Some(position));
            }
            // A final method has an entry too, so that an attempt to override it is found.
            if slot.is_none() && !file.flags.is_final() {
                let Ok(position) = u16::try_from(inherited.len() + this.appended.len()) else {
                    throw!(thread, LinkageError, "{} has over 65,536 virtual methods", dotted(file.name()));
                };
                this.appended.push(index);
                slot = Some(position);
            }
            let is_final = member.flags.is_final() || file.flags.is_final();
            this.dispatch.push(slot.filter(|_| !is_final).map_or(Dispatch::Direct, Dispatch::Virtual));
        }
        Ok(this)
    }
}
