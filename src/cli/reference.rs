//! `yello completions` and `yello manual`, both made from the definitions of the commands.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{definition, output::print};
use crate::{Error, Result};

pub(super) fn completions(shell: Shell) -> Result<()> {
    // Into memory first, since the generators panic on a failed write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "yello", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

/// One page, with a section for each command.
pub(super) fn manual() -> Result<()> {
    let mut root = definition().disable_help_subcommand(true);
    root.build();
    let mut page = Vec::new();
    let written = Man::new(root.clone()).render(&mut page).and_then(|()| sections(&root, &mut page));
    written.map_err(Error::io("lay out the manual"))?;
    print(String::from_utf8_lossy(&page).trim_end())
}

fn sections(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        if command.has_subcommands() {
            sections(command, page)?;
            continue;
        }
        let is_shared = |argument: &clap::Arg| argument.is_global_set() || argument.get_id() == "help";
        let man = Man::new(command.clone().mut_args(|it| if is_shared(&it) { it.hide(true) } else { it }));
        let mut body = Vec::new();
        man.render_description_section(&mut body)?;
        man.render_synopsis_section(&mut body)?;
        man.render_options_section(&mut body)?;
        writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default())?;
        for line in String::from_utf8_lossy(&body).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    Ok(())
}
