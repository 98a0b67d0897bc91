//! `-ea`, `-da`, `-esa` and `-dsa`.

/// Which classes run their `assert` statements. Later entries override earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    /// Dotted class names.
    pub classes: Vec<(String, bool)>,
    /// Dotted package names, which cover their subpackages. The unnamed package is `""`.
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Applies `option` if it is about assertions.
    pub(crate) fn apply(&mut self, option: &str) -> bool {
        let (switch, target) = option.split_once(':').unwrap_or((option, ""));
        let enable = switch.starts_with("-e");
        match switch {
            "-esa" | "-enablesystemassertions" | "-dsa" | "-disablesystemassertions" if switch == option => {
                self.system_default = enable;
            }
            "-ea" | "-enableassertions" | "-da" | "-disableassertions" => match target.strip_suffix("...") {
                Some(package) => self.packages.push((package.to_owned(), enable)),
                None if target.is_empty() => self.user_default = enable,
                None => self.classes.push((target.to_owned(), enable)),
            },
            _ => return false,
        }
        true
    }

    /// The status of a class, named with dots or slashes. A system class is one of the boot loader.
    pub fn enabled(&self, class_name: &str, is_system_class: bool) -> bool {
        let default = if is_system_class { self.system_default } else { self.user_default };
        if self.classes.is_empty() && self.packages.is_empty() {
            return default;
        }
        let name = class_name.replace('/', ".");
        let find =
            |list: &[(String, bool)], key: &str| list.iter().rfind(|entry| entry.0 == key).map(|e| e.1);
        let mut enclosing = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]);
        find(&self.classes, &name)
            .or_else(|| enclosing.find_map(|package| find(&self.packages, package)))
            .or_else(|| find(&self.packages, "").filter(|_| !name.contains('.')))
            .unwrap_or(default)
    }
}
