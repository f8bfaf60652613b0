//! The fenced blocks of a page, and what each asks for.

use anyhow::{Result, bail, ensure};

/// What is done with a block. The words after its opening fence decide.
#[derive(Debug, PartialEq)]
pub enum Kind {
    /// `sh`: runs in the page's scratch folder, after the page's earlier blocks.
    Run,
    /// `sh checkout`: runs in the repository.
    Checkout,
    /// `sh no-run`: its syntax is checked, and the flags that it gives `hbs` and xtask.
    NoRun,
    /// `rust` or `rust no_run`: a doctest, with that attribute.
    Rust(&'static str),
    /// `c`: compiles against `hbs.h`.
    C,
    /// `LANGUAGE from=PATH`: an excerpt of that file in the repository.
    From(String),
    /// `LANGUAGE file=PATH`: is saved there, for the page's later commands.
    File(String),
    /// Any other language.
    Text,
}

#[derive(Debug, PartialEq)]
pub struct Block {
    pub line: usize,
    pub kind: Kind,
    pub code: String,
}

fn kind(info: &str) -> Result<Kind> {
    let words: Vec<_> = info.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    Ok(match words[..] {
        ["sh"] => Kind::Run,
        ["sh", "checkout"] => Kind::Checkout,
        ["sh", "no-run"] => Kind::NoRun,
        ["rust"] => Kind::Rust("rust"),
        ["rust", "no_run"] => Kind::Rust("no_run"),
        ["c"] => Kind::C,
        ["bash" | "shell" | "rs"] => bail!("write `sh` or `rust`, so that the block is checked"),
        [_] => Kind::Text,
        [_, option] => match option.split_once('=') {
            Some(("from", path)) => Kind::From(path.into()),
            Some(("file", path)) => Kind::File(path.into()),
            _ => bail!("`{option}` is none of the options in {}", file!()),
        },
        _ => bail!("a block needs a language, such as `text`, and at most one option"),
    })
}

pub fn blocks(text: &str) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let mut lines = (1..).zip(text.lines());
    while let Some((line, opening)) = lines.next() {
        let Some(info) = opening.trim_start().strip_prefix("```") else { continue };
        let indent = &opening[..opening.len() - opening.trim_start().len()];
        let kind = kind(info).map_err(|error| error.context(format!("line {line}")))?;
        let mut code = String::new();
        let mut is_closed = false;
        for (_, text) in lines.by_ref() {
            is_closed = text.trim() == "```";
            if is_closed {
                break;
            }
            code.extend([text.strip_prefix(indent).unwrap_or(text), "\n"]);
        }
        ensure!(is_closed, "line {line}: the block never ends");
        blocks.push(Block { line, kind, code });
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_in_a_list_loses_its_indent() {
        let found = blocks("text\n  ```toml file=a/b\n  x\n\n    y\n  ```\n").unwrap();
        let code = "x\n\n  y\n".into();
        assert_eq!(found, [Block { line: 2, kind: Kind::File("a/b".into()), code }]);
    }

    #[test]
    fn no_block_escapes_its_check_by_a_slip() {
        for page in ["```\n```", "```bash\n```", "```rust,ignore\n```", "```sh\nls"] {
            assert!(blocks(page).is_err(), "{page}");
        }
    }
}
