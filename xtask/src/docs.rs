//! Keeps the manual's flag tables equal to the table in the code.

use anyhow::{Context, Result, ensure};
use xshell::Shell;

pub const OPTIONS: &str = "docs/options.md";
const END_OF_PROSE: &str = "`cargo xtask docs`. -->\n";

pub fn options_page(shell: &Shell) -> Result<String> {
    let page = shell.read_file(OPTIONS)?;
    let (prose, _) = page.split_once(END_OF_PROSE).context("the page has lost its marker")?;
    Ok(format!("{prose}{END_OF_PROSE}{}", tenure_options::flag_reference()))
}

pub fn check(shell: &Shell) -> Result<()> {
    ensure!(shell.read_file(OPTIONS)? == options_page(shell)?, "{OPTIONS} is stale: run `cargo xtask docs`");
    Ok(())
}
