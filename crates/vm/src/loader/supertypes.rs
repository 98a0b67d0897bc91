//! Loads the supertypes of a class that is being defined, and checks that it may have them (JVMS 5.3.5).

use smallvec::SmallVec;
use tenure_classfile::ClassFile;
use tenure_classfile::names::{display, dotted};

use super::{Definition, LoaderId, describe_origin, load_class};
use crate::class::Class;
use crate::link::Accessor;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, throw};

type Supertypes = (Option<Meta<Class>>, SmallVec<[Meta<Class>; 4]>);

pub(super) fn load_supertypes(
    thread: &mut JavaThread,
    file: &ClassFile<'_>,
    loader: LoaderId,
    definition: &Definition<'_>,
) -> JResult<Supertypes> {
    let key = (loader, Box::from(file.name()));
    let mut supertypes = file.interfaces.iter().chain(Some(&file.super_class).filter(|index| **index != 0));
    let names_itself = supertypes.any(|&index| file.pool().class_name(index) == file.name());
    if definition.hidden.is_none() && (names_itself || thread.defining.contains(&key)) {
        throw!(thread, ClassCircularityError, "{}", display(file.name()));
    }
    thread.defining.push(key);
    let mut load = |index: u16| load_class(thread, loader, file.pool().class_name(index));
    let loaded = (|| {
        let interfaces = file.interfaces.iter().map(|&index| load(index)).collect::<JResult<_>>()?;
        Ok(((file.super_class != 0).then(|| load(file.super_class)).transpose()?, interfaces))
    })();
    thread.defining.pop();

    let (superclass, interfaces): Supertypes = loaded?;
    let name = || dotted(file.name());
    if let Some(class) = interfaces.iter().find(|class| !class.is_interface()) {
        let origin = describe_origin(thread, class);
        throw!(
            thread,
            IncompatibleClassChangeError,
            "class {} can not implement {class}, because it is not an interface ({origin})",
            name()
        );
    }
    match superclass {
        Some(class) if class.is_interface() => throw!(
            thread,
            IncompatibleClassChangeError,
            "class {} has interface {class} as super class",
            name()
        ),
        Some(class) if class.flags.is_final() => throw!(
            thread,
            IncompatibleClassChangeError,
            "class {} cannot inherit from final class {class}",
            name()
        ),
        _ => Ok((superclass, interfaces)),
    }
}

pub(super) fn check_supertype(
    thread: &mut JavaThread,
    file: &ClassFile<'_>,
    accessor: Accessor<'_>,
    supertype: Meta<Class>,
) -> JResult<()> {
    let name = || dotted(file.name());
    if let Some(mut permitted) =
        supertype.attributes().and_then(|attributes| attributes.permitted_subclasses())
    {
        let is_near = supertype.module == accessor.module
            && (file.flags.is_public() || accessor.shares_package(&supertype));
        if !is_near || !permitted.any(|index| supertype.pool().class_name(index) == file.name()) {
            let relation = match (supertype.is_interface(), file.flags.is_interface()) {
                (true, true) => "extend sealed interface",
                (true, false) => "implement sealed interface",
                (false, _) => "inherit from sealed class",
            };
            throw!(thread, IncompatibleClassChangeError, "class {} cannot {relation} {supertype}", name());
        }
    }
    if let Err(denial) = accessor.may_name(&supertype) {
        let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
        let message = match denial.explain(thread, &name(), accessor.module, &supertype) {
            Some(reason) => format!("{role} check failed: {reason}"),
            None => format!(
                "class {} cannot access its {role} {supertype} ({})",
                name(),
                describe_origin(thread, &supertype)
            ),
        };
        throw!(thread, IllegalAccessError, "{message}");
    }
    Ok(())
}
