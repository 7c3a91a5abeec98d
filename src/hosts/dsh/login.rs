//! The login URL that DSH prints, and the cookie that it buys. Neither is ever shown or logged.

use std::{fs, path::PathBuf, time::Duration};

use hyper::{Request, header};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::{http::Origin, unreachable};
use crate::{
    Error, Result,
    model::{Timestamp, text},
    os::{self, Home, file::replace_file},
};

const RENEW_WITHIN: Duration = Duration::from_secs(12 * 60 * 60);
pub const LOGIN_REQUIRED: &str = "dsh_login_required";

/// The right to use one DSH.
pub struct Login {
    pub origin: Origin,
    pub cookie: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// The login URL that bought it.
    url: String,
    cookie: String,
    expires_at: Timestamp,
}

/// Where the extension leaves the URL.
pub fn url_file(home: &Home) -> PathBuf {
    home.talk().join("login-url")
}

/// Where it leaves DSH's pid.
fn pid_file(home: &Home) -> PathBuf {
    home.talk().join("login-pid")
}

pub fn cookie_file(home: &Home) -> PathBuf {
    home.talk().join("cookie.json")
}

impl Login {
    /// The saved login, renewed if it will soon expire or the URL has changed.
    pub async fn current(home: &Home) -> Result<Self> {
        let (url, origin) = saved_url(home)?;
        let saved =
            fs::read(cookie_file(home)).ok().and_then(|json| serde_json::from_slice::<Saved>(&json).ok());
        let is_for_origin = |saved: &Saved| parse(&saved.url).is_ok_and(|(_, old)| old == origin);
        let cookie = match saved.filter(is_for_origin) {
            Some(saved) if saved.url == url.as_str() && os::now() + RENEW_WITHIN < saved.expires_at => {
                saved.cookie
            }
            // A cookie outlives the token that bought it, so it is still worth trying.
            Some(saved) => exchange(home, &url, &origin).await.unwrap_or(saved.cookie),
            None => exchange(home, &url, &origin).await?,
        };
        Ok(Self { origin, cookie })
    }

    /// A new login, for when DSH has refused the saved one.
    pub async fn renewed(home: &Home) -> Result<Self> {
        let (url, origin) = saved_url(home)?;
        Ok(Self { cookie: exchange(home, &url, &origin).await?, origin })
    }
}

/// Logs in with a line that ends in the URL, and saves that if DSH takes it. Returns DSH's address.
pub async fn log_in(home: &Home, line: &str) -> Result<String> {
    let (url, origin) = parse(line)?;
    exchange(home, &url, &origin).await?;
    replace_file(&url_file(home), url.as_str())?;
    let _ = fs::remove_file(pid_file(home));
    Ok(origin.authority)
}

pub fn refused() -> Error {
    let fix = "restart `dsh web`, or give the URL that it printed to `yello talk login`";
    Error::other(LOGIN_REQUIRED, format!("DSH refused the login; {fix}"))
}

fn saved_url(home: &Home) -> Result<(Url, Origin)> {
    // The cookie outlives DSH, and any user may listen on the port that it has left.
    let pid = fs::read_to_string(pid_file(home)).ok().and_then(|pid| pid.parse().ok());
    if url_file(home).exists() && pid.is_some_and(|pid| !os::process::is_ours(pid)) {
        return Err(unreachable("it has exited"));
    }
    let missing = "DSH has left no login; run `yello setup dsh`, then start `dsh web`";
    parse(&fs::read_to_string(url_file(home)).map_err(|_| Error::other(LOGIN_REQUIRED, missing))?)
}

fn parse(line: &str) -> Result<(Url, Origin)> {
    let url = text::without_bom(line)
        .split_whitespace()
        .find_map(|word| Url::parse(word).ok().filter(Url::has_host));
    let url = url.filter(|url| url.query_pairs().any(|(name, _)| name == "token"));
    url.and_then(|url| Origin::of(&url).map(|origin| (url, origin))).ok_or_else(|| {
        let form = "http://127.0.0.1:PORT/?token=...";
        Error::other("invalid_login_url", format!("expected the loopback URL that `dsh web` prints: {form}"))
    })
}

async fn exchange(home: &Home, url: &Url, origin: &Origin) -> Result<String> {
    let request = Request::get(&url[Position::BeforePath..Position::AfterQuery]);
    let response = origin.send(request, String::new()).await?;
    let set = response.headers().get_all(header::SET_COOKIE).iter().filter_map(|value| value.to_str().ok());
    let mut parts = { set }.find(|set| set.starts_with("dsh-auth")).ok_or_else(refused)?.split(';');
    let cookie = parts.next().unwrap_or_default().to_owned();
    let life = parts.find_map(|part| part.trim().strip_prefix("Max-Age=")?.parse().ok());
    let saved = Saved {
        url: url.to_string(),
        cookie,
        expires_at: os::now() + Duration::from_secs(life.unwrap_or(0)),
    };
    replace_file(&cookie_file(home), &text::json(&saved))?;
    Ok(saved.cookie)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_login_url_is_taken_as_people_paste_it() {
        for (line, authority) in [
            ("http://127.0.0.1:3080/?token=secret", "127.0.0.1:3080"),
            ("\u{feff}dsh web: http://LOCALHOST:3080/?token=secret\r\n", "localhost:3080"),
            ("http://[::1]:1/?token=secret", "[::1]:1"),
        ] {
            assert_eq!(parse(line).unwrap().1.authority, authority);
        }
    }

    #[test]
    fn any_other_url_is_refused_and_not_repeated() {
        for line in [
            "",
            "secret",
            "http://127.0.0.1:3080/",
            "https://127.0.0.1/?token=secret",
            "http://example.invalid/?token=secret",
            "http://127.0.0.1.example.invalid/?token=secret",
            "http://127.0.0.1@example.invalid/?token=secret",
            "http://192.0.2.1/?token=secret",
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.code() == "invalid_login_url" && !error.to_string().contains("secret"), "{line}");
        }
    }
}
