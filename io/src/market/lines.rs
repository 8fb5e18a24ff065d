//! The numbered lines of a Matrix Market file, in bounded memory.

use std::fmt::Display;
use std::io::{BufRead, Read};

use crate::Input;
use crate::{Error, Result};

/// The most bytes in a line, a thousand times what the format allows.
const LONGEST_LINE: usize = 1 << 20;
/// The most bytes that may come before the next line of data. This stops a gzip of endless padding.
const MOST_ALLOWANCE: u64 = 16 << 20;
/// The bytes that each line of data adds to the allowance.
const ALLOWANCE_PER_LINE: u64 = 1024;

pub struct Lines<'a> {
    input: Input<'a>,
    /// The number of the current line, from 1.
    number: u64,
    /// The bytes that may still be read.
    allowance: u64,
    bytes: Vec<u8>,
    text: String,
}

impl<'a> Lines<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self { input, number: 0, allowance: MOST_ALLOWANCE, bytes: Vec::new(), text: String::new() }
    }

    /// The most bytes that the file can hold.
    pub fn capacity(&self) -> u64 {
        self.input.capacity
    }

    /// The current line, without the space around it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The words of the current line, up to any comment.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_whitespace().take_while(|word| !word.starts_with('%'))
    }

    /// Moves to the next line that is not blank, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.bytes.clear();
            let mut limited = (&mut self.input.reader).take(LONGEST_LINE as u64);
            let read = limited.read_until(b'\n', &mut self.bytes);
            if matches!(read, Ok(0)) {
                return Ok(false);
            }
            self.number += 1;
            if read.map_err(|error| self.error(format_args!("cannot read: {error}")))?
                == LONGEST_LINE
            {
                return Err(self.error("the line is longer than 1 MiB"));
            }
            let left = self.allowance.checked_sub(self.bytes.len() as u64);
            self.allowance = left
                .ok_or_else(|| self.error("there are over 16 MiB of comments and blank space"))?;
            if self.bytes.trim_ascii().is_empty() {
                self.text.clear();
                continue;
            }
            let text = String::from_utf8_lossy(&self.bytes);
            text.trim_start_matches('\u{feff}').trim().clone_into(&mut self.text);
            if !self.text.is_empty() {
                return Ok(true);
            }
        }
    }

    /// Moves to the next line that is neither blank nor a comment, and says whether there was one.
    pub fn advance_to_data(&mut self) -> Result<bool> {
        while self.advance()? {
            if !self.text.starts_with('%') {
                self.allowance = MOST_ALLOWANCE.min(self.allowance + ALLOWANCE_PER_LINE);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes an error that names the file and the current line.
    pub fn error(&self, cause: impl Display) -> Error {
        self.input.error(format_args!("line {}: {cause}", self.number.max(1)))
    }
}

/// Quotes text from a file, made short and printable for a message.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("`{}{}`", shown.escape_debug(), if shown.len() < text.len() { "…" } else { "" })
}
