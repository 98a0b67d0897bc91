//! Flags, properties and versions.

use tenure_options::{Flag, Origin, Value};

use super::Output;
use crate::jdk::KnownMethod;
use crate::management::{current_flags, set_flag_from};
use crate::{JavaThread, known, vm};

known! {
    SUPPORT = "jdk/internal/vm/VMSupport" {
        methods {
            SYSTEM_PROPERTIES = "serializePropertiesToByteArray" "()[B",
            AGENT_PROPERTIES = "serializeAgentPropertiesToByteArray" "()[B",
        }
    }
}

pub fn properties(thread: &mut JavaThread) -> Output {
    stored(thread, &SYSTEM_PROPERTIES)
}

pub fn agent_properties(thread: &mut JavaThread) -> Output {
    stored(thread, &AGENT_PROPERTIES)
}

fn stored(thread: &mut JavaThread, serialize: &KnownMethod) -> Output {
    super::require_java_thread(thread)?;
    let bytes = serialize.call(thread, &[])?.handle().ok_or("the class library gave no properties")?;
    Ok(String::from_utf8_lossy(bytes.get(thread).elements::<u8>()).into_owned())
}

pub fn flags(all: bool) -> String {
    let flags = current_flags();
    if all {
        return flags.listing();
    }
    let mut changed: Vec<_> =
        Flag::ALL.iter().filter(|flag| flags.origin(**flag) != Origin::Default).collect();
    changed.sort_by_key(|flag| flag.name());
    changed.into_iter().map(|flag| flags.as_option(*flag) + " ").collect::<String>() + "\n"
}

/// An unknown name is no failure, since VisualVM asks for HotSpot's.
pub fn print_flag(name: &str) -> Output {
    Ok(Flag::by_name(name)
        .map_or_else(|| format!("no such flag '{name}'"), |flag| current_flags().as_option(flag))
        + "\n")
}

pub fn set_flag(name: &str, value: &str) -> Output {
    let flag = Flag::by_name(name).ok_or_else(|| format!("there is no flag '{name}'"))?;
    if !flag.info().manageable {
        return Err(format!("flag '{name}' cannot be changed").into());
    }
    let value = match (current_flags().get(flag), value) {
        (Value::Bool(_), "1") => "true",
        (Value::Bool(_), "0") => "false",
        _ => value,
    };
    set_flag_from(flag, value, Origin::Attach)
        .map_err(|expected| format!("{name}={value}: expected {expected}"))?;
    Ok(String::new())
}

fn property(key: &str) -> &'static str {
    vm().launch.property(key).unwrap_or_default()
}

pub fn command_line() -> String {
    let options = vm().launch.vm_arguments.join(" ");
    let options = if options.is_empty() { options } else { format!("jvm_args: {options} \n") };
    let [command, class_path, launcher] =
        ["sun.java.command", "java.class.path", "sun.java.launcher"].map(property);
    format!(
        "VM Arguments:\n{options}java_command: {command}\njava_class_path (initial): {class_path}\n\
         Launcher Type: {launcher}\n"
    )
}

pub fn version() -> String {
    format!(
        "{} version {}\nJDK {}\n",
        property("java.vm.name"),
        property("java.vm.version"),
        vm().launch.jdk.version
    )
}
