//! Nothing that the release lists as public has gone.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell::root;

const C_HEADER: &str = "crates/hbs-ffi/include/hbs.h";

pub fn check(released: &Path) -> Result<()> {
    let mut gone = lines_gone(released, Path::new(C_HEADER), c_declaration)?;
    for listing in fs::read_dir(released.join("api"))? {
        gone.extend(lines_gone(released, &Path::new("api").join(listing?.file_name()), api_item)?);
    }
    ensure!(gone.is_empty(), "the release had these, and they must stay:\n{}", gone.join("\n"));
    println!("the released surface: each Rust item, flag and C declaration is still there");
    Ok(())
}

/// The lines of the released file that today's lacks, compared in the form that `essence` gives.
fn lines_gone(
    released: &Path,
    file: &Path,
    essence: fn(&str) -> Option<String>,
) -> Result<Vec<String>> {
    let read = |tree: &Path| {
        fs::read_to_string(tree.join(file)).with_context(|| format!("reading {}", file.display()))
    };
    let today: HashSet<String> = read(root())?.lines().filter_map(essence).collect();
    let before = read(released)?;
    let gone = before.lines().filter_map(essence).filter(|line| !today.contains(line));
    Ok(gone.map(|line| format!("{}: {line}", file.display())).collect())
}

/// A header's line, unless it belongs to a comment.
fn c_declaration(line: &str) -> Option<String> {
    let line = line.trim();
    let is_comment = line.starts_with(['/', '*']);
    (!is_comment).then(|| line.to_owned())
}

/// A listing's line, without what no program can depend on.
fn api_item(line: &str) -> Option<String> {
    // An argument may come to be repeated, and `(_)` stands for a struct's private field.
    let line = line.trim_end_matches("...").trim_end_matches("(_)");
    // An argument may come to be optional.
    let line =
        if line.starts_with("hbs ") { &line.replace('[', "<").replace(']', ">") } else { line };
    let is_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    // The first path is the item's public name. Later ones go through the private module in which
    // a type happens to be defined, so only their last word counts.
    let mut is_named = !line.starts_with("pub ");
    let pieces = line.split_inclusive(|c| !is_path(c)).map(|piece| {
        let is_ours = piece.starts_with("hbs_");
        if is_ours && std::mem::replace(&mut is_named, true) {
            piece.rsplit("::").next().unwrap_or(piece)
        } else {
            piece
        }
    });
    Some(pieces.collect())
}

#[cfg(test)]
mod tests {
    use super::api_item;

    #[test]
    fn a_type_may_move_between_private_modules_but_keeps_its_public_name() {
        let item = api_item("pub fn hbs_core::a::f(hbs_core::old::Tree) -> u8");
        assert_eq!(item, api_item("pub fn hbs_core::a::f(hbs_core::new::Tree) -> u8"));
        assert_ne!(item, api_item("pub fn hbs_core::b::f(hbs_core::old::Tree) -> u8"));
        assert_ne!(item, api_item("pub fn hbs_core::a::f(hbs_core::old::Node) -> u8"));
    }

    #[test]
    fn an_argument_may_become_optional_or_repeated_but_keeps_its_name() {
        assert_eq!(api_item("hbs verify <FILE>"), api_item("hbs verify [FILE]..."));
        assert_ne!(api_item("hbs verify --sig <SIG>"), api_item("hbs verify --signature <SIG>"));
    }
}
