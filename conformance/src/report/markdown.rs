//! A summary for a job's page. It shows a bounded number of everything, since GitHub drops a summary over 1 MiB.

use std::fmt;

use askama::Template;

use super::coverage::ClauseStatus;
use super::text::{clip, count, some_of};
use super::{RunView, compliance, conversation, defects, evidence};
use crate::outcome::WINDOWS;

const ROWS_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "report.md")]
struct Summary<'a> {
    view: &'a RunView,
}

pub fn render(view: &RunView) -> askama::Result<String> {
    Ok(Summary { view }.render()? + "\n")
}

/// Keeps text from being read as Markdown, HTML, a table's edge or a link to a web page.
#[derive(Clone, Copy)]
pub struct Escaper;

impl askama::filters::Escaper for Escaper {
    fn write_escaped_str<W: fmt::Write>(&self, mut out: W, text: &str) -> fmt::Result {
        for (index, character) in text.char_indices() {
            if r"\`*_~[]<>|&#!$:@".contains(character)
                || (character == '.' && text[..index].ends_with("www"))
            {
                out.write_char('\\')?;
            }
            out.write_char(character)?;
        }
        Ok(())
    }
}
