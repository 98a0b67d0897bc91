//! Access control (JVMS 5.4.4).

use tenure_classfile::AccessFlags;
use tenure_classfile::names::dotted;

use super::try_resolve_class;
use crate::class::{Class, ClassTraits};
use crate::loader::{LoaderId, ModuleId, constrain, module_object, modules};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, throw};

/// Where a class stands, which may be before it exists.
#[derive(Clone, Copy)]
pub struct Accessor<'a> {
    pub loader: LoaderId,
    pub module: ModuleId,
    pub package: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    PackagePrivate,
    Unread,
    Unexported,
}

impl Accessor<'_> {
    pub fn of(class: &Class) -> Self {
        Self { loader: class.loader, module: class.module, package: class.package() }
    }

    pub fn shares_package(&self, class: &Class) -> bool {
        self.loader == class.loader && self.package == class.package()
    }

    pub fn may_name(&self, class: &Class) -> Result<(), Denial> {
        let class = class.innermost();
        if !class.flags.is_public() {
            return if self.shares_package(&class) { Ok(()) } else { Err(Denial::PackagePrivate) };
        } else if class.module == self.module || class.is_primitive() {
            return Ok(());
        }
        let modules = modules().read();
        if !modules.reads(self.module, class.module) {
            Err(Denial::Unread)
        } else if !modules.exports(&class, self.module) {
            Err(Denial::Unexported)
        } else {
            Ok(())
        }
    }
}

impl Denial {
    /// The reason, if it lies in the module graph.
    pub fn explain(
        self,
        thread: &JavaThread,
        accessor: &str,
        from: ModuleId,
        class: &Class,
    ) -> Option<String> {
        let [from, to] = [from, class.module].map(|id| {
            let name = modules().read().get(id).map(|module| format!("module {}", module.name));
            name.unwrap_or_else(|| {
                format!(
                    "unnamed module @{:#x}",
                    module_object(thread, id).map_or(0, |module| module.identity_hash())
                )
            })
        });
        let reason = match self {
            Self::PackagePrivate => return None,
            Self::Unread => format!("{from} does not read {to}"),
            Self::Unexported => format!("{to} does not export {} to {from}", dotted(class.package())),
        };
        Some(format!("class {accessor} (in {from}) cannot access class {class} (in {to}) because {reason}"))
    }
}

impl Class {
    /// Why this class may not name `target`, if it may not.
    pub(super) fn denial_of(&self, target: &Class) -> Option<Denial> {
        Accessor::of(self).may_name(target).err().filter(|_| !self.has(ClassTraits::SKIPS_ACCESS_CHECKS))
    }

    /// Throws `IllegalAccessError` unless this class may name `target`.
    pub fn check_access_to(&self, thread: &mut JavaThread, target: &Class) -> JResult<()> {
        match self.denial_of(target) {
            Some(denial) => {
                let target = target.innermost();
                let message =
                    denial.explain(thread, &self.to_string(), self.module, &target).unwrap_or_else(|| {
                        format!(
                            "failed to access class {target} from class {self} ({})",
                            target.describe_places(thread, self)
                        )
                    });
                throw!(thread, IllegalAccessError, "{message}")
            }
            None => Ok(()),
        }
    }
}

/// Whether `accessor` may use a member that `holder` declares, reached through a reference to `named`.
pub fn may_use_member(
    thread: &mut JavaThread,
    accessor: Meta<Class>,
    named: Meta<Class>,
    holder: Meta<Class>,
    flags: AccessFlags,
) -> JResult<bool> {
    if flags.is_public() || accessor == holder || accessor.has(ClassTraits::SKIPS_ACCESS_CHECKS) {
        return Ok(true);
    } else if flags.is_private() {
        return are_nestmates(thread, accessor, holder);
    }
    let is_related = flags.is_static() || named.is_subtype_of(accessor) || accessor.is_subtype_of(named);
    Ok(accessor.same_package(&holder)
        || (flags.is_protected() && accessor.is_subtype_of(holder) && is_related))
}

pub fn are_nestmates(thread: &mut JavaThread, first: Meta<Class>, second: Meta<Class>) -> JResult<bool> {
    Ok(nest_host(thread, first)? == nest_host(thread, second)?)
}

/// A class whose claim to a nest fails is its own host.
pub fn nest_host(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Meta<Class>> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    let claimed = match class.attributes().and_then(|attributes| attributes.nest_host()) {
        Some(index) => try_resolve_class(thread, class, index)?,
        None => None,
    };
    let lists_it = |host: &Meta<Class>| {
        let mut members = host.attributes().into_iter().flat_map(|attributes| attributes.nest_members());
        host.same_package(&class) && members.any(|index| *host.pool().class_name(index) == *class.name)
    };
    Ok(class.nest_host.set_once(claimed.filter(lists_it).unwrap_or(class)))
}

/// Binds the loaders of two classes to agree on the classes in `types`, or throws. `action` says why.
pub(super) fn constrain_types<'a>(
    thread: &mut JavaThread,
    [first, second]: [&Class; 2],
    types: impl Iterator<Item = &'a [u8]>,
    action: impl FnOnce() -> String,
) -> JResult<()> {
    if first.loader == second.loader {
        return Ok(());
    }
    let mut names = types.filter_map(|descriptor| {
        descriptor[tenure_classfile::descriptor::dimensions(descriptor)..]
            .strip_prefix(b"L")?
            .strip_suffix(b";")
    });
    let Some(name) = names.find(|name| !constrain(name, first.loader, second.loader)) else { return Ok(()) };
    let places = first.describe_places(thread, second);
    throw!(
        thread,
        LinkageError,
        "loader constraint violation: when {}, the class loaders of {first} and {second} have different Class objects \
         for the type {} used in the signature ({places})",
        action(),
        dotted(name)
    )
}
