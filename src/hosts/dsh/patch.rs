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
    file.lines().any(names_us)
}

/// The file with `row` in place of any row of ours, or with none. The error says why that cannot be done.
pub fn edit(file: &str, row: Option<&str>) -> Result<String, &'static str> {
    let source = text::without_bom(file);
    let head: usize = source.split_inclusive('\n').take_while(|line| is_filler(line)).map(str::len).sum();
    let (head, list) = source.split_at(head);
    let list = if list.trim_start().starts_with('[') { as_block(list)? } else { list.to_owned() };
    let indent = &list[..list.len() - list.trim_start_matches(' ').len()];

    let mut rows: Vec<String> = Vec::new();
    for line in list.split_inclusive('\n') {
        let starts_a_row = line
            .strip_prefix(indent)
            .is_some_and(|rest| rest.split_whitespace().next() == Some("-") && rest.starts_with('-'));
        match rows.last_mut() {
            Some(last) if !starts_a_row && (is_filler(line) || line.starts_with(' ')) => last.push_str(line),
            _ if starts_a_row || is_filler(line) => rows.push(line.to_owned()),
            _ => return Err("it is not one YAML list"),
        }
    }
    for ours in rows.iter_mut().filter(|row| has_row(row)) {
        if ours.matches("id:").count() + ours.matches("\"id\":").count() > 1 {
            return Err("Yello's entry shares a row with another");
        }
        *ours = ours.split_inclusive('\n').filter(|line| is_filler(line)).collect();
    }

    let mut edited = format!("{}{head}{}", &file[..file.len() - source.len()], rows.concat());
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    let is_empty = rows.iter().all(|row| row.lines().all(is_filler));
    for line in row.or(is_empty.then_some(EMPTY)).unwrap_or_default().lines() {
        if !text::without_bom(&edited).is_empty() && !edited.ends_with('\n') {
            edited.push_str(newline);
        }
        edited.extend([indent, line, newline]);
    }
    Ok(edited)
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

fn names_us(line: &str) -> bool {
    !is_filler(line)
        && line.split(|c: char| c.is_whitespace() || "\"',{}:".contains(c)).any(|word| word == ID)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_added_once_and_removed_again() {
        let row = row("file:///a%20b/extension.mjs", "/a b: c");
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
    fn what_cannot_be_edited_safely_is_left_alone() {
        let shared = "- insert:\n    - id: yello-extension\n    - id: other\n";
        for file in ["key: value\n", "[{ id: a }]\n", "- id: a\n...\n", shared] {
            assert!(edit(file, Some("- id: b\n")).is_err(), "{file}");
        }
    }
}
