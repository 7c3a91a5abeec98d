//! The one row that Yello keeps in DSH's patch file. The file is edited as text, so that the user's
//! comments and `!!js` tags stay as they are.

use serde_json::Value;

use crate::model::text;

const ID: &str = "yello-extension";
const EMPTY: &str = "[]";

/// The row that loads the extension at `url`, which is to leave the login in `directory`.
pub fn row(url: &str, directory: &str) -> String {
    // A JSON string is a YAML string too.
    let (url, directory) = (text::json(&url), text::json(&directory));
    format!("- insert:\n    - id: {ID}\n      name: {url}\n      config:\n        directory: {directory}\n")
}

/// Whether the file has a row of ours.
pub fn has_row(file: &str) -> bool {
    match split(file) {
        Ok((_, rows)) => rows.iter().any(|row| is_ours(row)),
        Err(_) => is_ours(file),
    }
}

/// The file with `row` in place of any row of ours, or with none. The error says why that cannot be done.
pub fn edit(file: &str, row: Option<&str>) -> Result<String, &'static str> {
    let (head, mut rows) = split(file)?;
    let indent = rows.first().map(|first| indent_of(first).to_owned()).unwrap_or_default();
    // Rows apply in order, so ours must come before any with which the user changes it.
    let place = rows.iter().position(|row| names_us(row)).unwrap_or(rows.len());
    for ours in rows.iter_mut().filter(|row| is_ours(row)) {
        if ids(ours).len() > 1 {
            return Err("Yello's entry shares a row with another");
        }
        *ours = ours.split_inclusive('\n').filter(|line| is_filler(line)).collect();
    }

    let is_empty = rows.iter().all(|row| row.lines().all(is_filler));
    let (before, after) = rows.split_at(if row.is_some() { place } else { rows.len() });
    let mut edited = format!("{head}{}", before.concat());
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    for line in row.or(is_empty.then_some(EMPTY)).unwrap_or_default().lines() {
        if !text::without_bom(&edited).is_empty() && !edited.ends_with('\n') {
            edited.push_str(newline);
        }
        edited.extend([&indent, line, newline]);
    }
    Ok(edited + &after.concat())
}

/// What comes before the list, and each row with the comments that follow it.
fn split(file: &str) -> Result<(&str, Vec<String>), &'static str> {
    let source = text::without_bom(file);
    let filler: usize = source.split_inclusive('\n').take_while(|line| is_filler(line)).map(str::len).sum();
    let (head, list) = file.split_at(file.len() - source.len() + filler);
    let list = if list.trim_start().starts_with('[') { as_block(list)? } else { list.to_owned() };

    let mut rows: Vec<String> = Vec::new();
    for line in list.split_inclusive('\n') {
        let starts_a_row = line
            .strip_prefix(indent_of(&list))
            .is_some_and(|rest| rest.split_whitespace().next() == Some("-") && rest.starts_with('-'));
        match rows.last_mut() {
            Some(last) if !starts_a_row && (is_filler(line) || line.starts_with(' ')) => last.push_str(line),
            _ if starts_a_row || is_filler(line) => rows.push(line.to_owned()),
            _ => return Err("it is not one YAML list"),
        }
    }
    Ok((head, rows))
}

fn indent_of(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(' ').len()]
}

/// DSH writes a new file as `[]`, after which no row may follow.
fn as_block(list: &str) -> Result<String, &'static str> {
    let mut values = serde_json::Deserializer::from_str(list).into_iter::<Vec<Value>>();
    let rows = values.next().and_then(Result::ok).ok_or("its list is in brackets")?;
    let rest = list[values.byte_offset()..].trim_start();
    Ok(rows.iter().map(|row| format!("- {row}\n")).chain([rest.to_owned()]).collect())
}

fn is_filler(line: &str) -> bool {
    matches!(line.trim(), "" | "---") || line.trim_start().starts_with('#')
}

/// A row that names the extension without inserting it is the user's, such as one that disables it.
fn is_ours(row: &str) -> bool {
    names_us(row) && row.lines().flat_map(scalars).any(|word| word == "insert")
}

fn names_us(row: &str) -> bool {
    ids(row).contains(&ID)
}

fn ids(row: &str) -> Vec<&str> {
    let words: Vec<_> = row.lines().flat_map(scalars).collect();
    words.array_windows().filter_map(|&[key, value]| (key == "id").then_some(value)).collect()
}

/// A line's words up to its comment. What is in quotes is one word.
fn scalars(mut line: &str) -> impl Iterator<Item = &str> {
    let separates = |c: char| c.is_whitespace() || ",:[]{}".contains(c);
    std::iter::from_fn(move || {
        let rest = line.trim_start_matches(separates);
        let word;
        (word, line) = match rest.chars().next().filter(|&first| first != '#')? {
            quote @ ('"' | '\'') => rest[1..].split_once(quote).unwrap_or((rest, "")),
            _ => rest.split_once(separates).unwrap_or((rest, "")),
        };
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_added_once_and_removed_again() {
        let row = row("file:///a%20b/extension.mjs", "/a id: c");
        let indented: String = row.lines().map(|line| format!("  {line}\n")).collect();
        let other = "# mine\n- id: model\n  config: !!js ({ a: [] })\n\n# last\n";
        for (before, with, after) in [
            ("", row.clone(), "[]\n"),
            ("# generated\n[]\n", format!("# generated\n{row}"), "# generated\n[]\n"),
            ("---\n[ ] # none", format!("---\n# none\n{row}"), "---\n# none\n[]\n"),
            (other, format!("{other}{row}"), other),
            ("  - id: a", format!("  - id: a\n{indented}"), "  - id: a\n"),
            (r#"[{"id": "a"}]"#, format!("- {{\"id\":\"a\"}}\n{row}"), "- {\"id\":\"a\"}\n"),
            (
                "\u{feff}- id: a\r\n",
                format!("\u{feff}- id: a\r\n{}", row.replace('\n', "\r\n")),
                "\u{feff}- id: a\r\n",
            ),
        ] {
            assert_eq!(edit(before, Some(&row)).unwrap(), with);
            assert_eq!(edit(&with, Some(&row)).unwrap(), with);
            assert_eq!(edit(&with, None).unwrap(), after);
        }
    }

    #[test]
    fn the_users_comments_and_changes_to_the_row_stay_after_it() {
        let (old, new) = (row("file:///old", "/old"), row("file:///new", "/new"));
        for theirs in
            ["# - id: llm-pi-ai\n- id: a\n", "- id: yello-extension # not insert\n  disabled: true\n"]
        {
            assert_eq!(edit(&format!("{old}{theirs}"), Some(&new)).unwrap(), format!("{new}{theirs}"));
            assert_eq!(edit(&format!("{old}{theirs}"), None).unwrap(), theirs);
            assert!(!has_row(theirs));
        }
        let disabled = "- { id: 'yello-extension', disabled: true }\n";
        assert_eq!(edit(disabled, Some(&new)).unwrap(), format!("{new}{disabled}"));
    }

    #[test]
    fn what_cannot_be_edited_safely_is_left_alone() {
        let shared = "- insert:\n    - id: yello-extension\n    - id: other\n";
        for file in ["key: value\n", "[{ id: a }]\n", "- id: a\n...\n", shared] {
            assert!(edit(file, Some("- id: b\n")).is_err(), "{file}");
        }
    }
}
