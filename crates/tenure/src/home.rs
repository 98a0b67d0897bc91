//! A `JAVA_HOME` whose commands run on Tenure.
//!
//! Its `bin` holds this program under each command's name, and the rest links to a JDK. The commands are hard
//! links to one copy, as launch scripts follow symbolic links to find their `JAVA_HOME`.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tenure_options::{Environment, Jdk, JdkCommand};

const OWN_PATH: &str = "bin/tenure";

fn is_home(folder: &Path) -> bool {
    folder.join("release").is_symlink() && folder.join(OWN_PATH).is_file()
}

/// The JDK's command that this process stands for, going by its file's name or else by `called`.
/// A command of a home runs on that home, whatever `JAVA_HOME` says.
pub fn identify(called: &Path, environment: &mut Environment) -> Option<JdkCommand> {
    let command = |path: &Path| JdkCommand::named(path.file_name()?.to_str()?);
    if called.ends_with("tenure") {
        return None;
    }
    let program = std::env::current_exe().unwrap_or_default();
    let found = command(&program).or_else(|| command(called))?;
    if let Some(home) = program.ancestors().nth(2).filter(|folder| is_home(folder)) {
        environment.variables.push(("JAVA_HOME", home.display().to_string()));
    }
    Some(found)
}

/// Makes a home in a new or empty folder, or renews one. Returns the JDK that it links to.
pub fn make(home: &Path) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let mut jdk = Jdk::find(&Environment::of_process())?.home;
    if is_home(&jdk) {
        jdk = jdk.join("release").read_link()?.with_file_name("").components().collect();
    }
    if !is_home(home) && home.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(format!("{} is not empty, and is not a Tenure home", home.display()).into());
    }
    fill(home, &jdk).map_err(|error| format!("cannot make a home in {}: {error}", home.display()))?;
    Ok(jdk)
}

/// Every entry is made aside and then renamed, so programs may be running from the home.
fn fill(home: &Path, jdk: &Path) -> io::Result<()> {
    fs::create_dir_all(home)?;
    let draft = tempfile::tempdir_in(home)?;
    let mut entries = vec![PathBuf::from(OWN_PATH)];
    fs::create_dir(draft.path().join("bin"))?;
    fs::copy("/proc/self/exe", draft.path().join(OWN_PATH))?;
    for entry in jdk.read_dir()? {
        let name = entry?.file_name();
        if name != "bin" {
            symlink(jdk.join(&name), draft.path().join(&name))?;
            entries.push(name.into());
        }
    }
    let commands = JdkCommand::ALL.iter().map(|command| Path::new("bin").join(command.name));
    for command in commands.filter(|command| jdk.join(command).exists()) {
        fs::hard_link(draft.path().join(OWN_PATH), draft.path().join(&command))?;
        entries.push(command);
    }
    fs::create_dir_all(home.join("bin"))?;
    entries.iter().try_for_each(|entry| fs::rename(draft.path().join(entry), home.join(entry)))
}
