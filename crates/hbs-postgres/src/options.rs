//! Connection strings, in libpq's two forms: a URL, or `keyword=value` pairs.
//!
//! The `postgres` crate reads neither the `PG*` variables nor the options that verify TLS. So the
//! string is taken apart here, and the crate gets what is left.
//!
//! No error quotes the string: where a password has a character that should have been escaped, any
//! part of the string may be a part of the password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// The variable that gives an option which the string leaves out.
const VARIABLES: [(&str, &str); 11] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

type Result<T> = std::result::Result<T, &'static str>;

/// The options of one connection, by libpq's keywords. It has no `Debug`, as it holds the password.
#[derive(Default, PartialEq)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    /// Reads either form. The error is a reason that is safe to show.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}').trim();
        let mut options = Self::default();
        match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
            Some(url) => options.read_url(url)?,
            None => options.read_pairs(text)?,
        }
        Ok(options)
    }

    /// Fills in what the string left out, from a look-up of environment variables.
    pub fn complete(&mut self, variable: impl Fn(&str) -> Option<String>) {
        for (keyword, name) in VARIABLES {
            if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
                self.0.entry(keyword.into()).or_insert(value);
            }
        }
    }

    /// Removes an option, and returns its value.
    pub fn take(&mut self, keyword: &str) -> Option<String> {
        self.0.remove(keyword)
    }

    /// The options as `keyword='value'` pairs.
    pub fn to_pairs(&self) -> String {
        let quote = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        self.0.iter().map(|(keyword, value)| format!("{keyword}='{}' ", quote(value))).collect()
    }

    /// An empty value counts as none.
    fn set(&mut self, keyword: &str, value: String) -> Result<()> {
        if keyword.is_empty() || !keyword.bytes().all(|c| c.is_ascii_lowercase() || c == b'_') {
            return Err("it is neither a postgresql:// URL nor a list of keyword=value");
        }
        if !value.is_empty() {
            self.0.insert(keyword.into(), value);
        }
        Ok(())
    }

    /// Reads `[user[:password]@][host[:port]][,...][/dbname][?keyword=value[&...]]`.
    fn read_url(&mut self, url: &str) -> Result<()> {
        const UNESCAPED: &str = "in a URL's names and password, write @ as %40, / as %2F and ? as \
                                 %3F; or give the password in PGPASSWORD";
        let (credentials, rest) = url.split_once('@').unwrap_or(("", url));
        if credentials.contains(['/', '?']) || rest.contains('@') {
            return Err(UNESCAPED);
        }
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

        self.set("user", decode(user)?)?;
        self.set("password", decode(password)?)?;
        self.set("host", decode(&hosts.join(","))?)?;
        if ports.iter().any(|port| !port.is_empty()) {
            self.set("port", ports.join(","))?;
        }
        self.set("dbname", decode(dbname)?)?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (keyword, value) = pair.split_once('=').ok_or("an option after ? has no value")?;
            self.set(keyword, decode(value)?)?;
        }
        Ok(())
    }

    /// Reads `keyword=value` pairs. A value may be in single quotes, and `\` escapes a character.
    fn read_pairs(&mut self, mut text: &str) -> Result<()> {
        while !text.is_empty() {
            let (keyword, rest) = text.split_once('=').unwrap_or(("", text));
            let is_bare_after_space =
                rest.starts_with(char::is_whitespace) && !rest.trim_start().starts_with('\'');
            let (value, rest) = read_value(rest.trim_start())?;
            // In `dbname= password=x`, the password would become a name that messages show.
            if is_bare_after_space && value.contains('=') {
                return Err("an option has no value; is a variable unset?");
            }
            self.set(keyword.trim_end(), value)?;
            text = rest.trim_start();
        }
        Ok(())
    }
}

/// Returns the value at the start of `text`, and the text after it.
fn read_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => value.extend(characters.next()),
            Some('\'') if quoted.is_some() => break,
            Some(space) if space.is_whitespace() && quoted.is_none() => break,
            Some(other) => value.push(other),
            None if quoted.is_some() => return Err("a quote is never closed"),
            None => break,
        }
    }
    Ok((value, characters.as_str()))
}

/// Splits `host:port`, where an IPv6 host is in brackets. The port may be empty.
fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|server| server.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(Into::into).map_err(|_| "a % escape is not UTF-8; write % itself as %25")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> String {
        Options::parse(text).unwrap().to_pairs().trim_end().to_owned()
    }

    #[test]
    fn both_forms_give_the_same_options() {
        let expected =
            r"dbname='a b' host='db' password='p@\'\\' port='1' sslmode='require' user='ci'";
        for text in [
            "postgresql://ci:p%40'%5C@db:1/a%20b?sslmode=require",
            "\u{FEFF}postgres://ci@db:1/a%20b?sslmode=require&password=p%40'%5C\r\n",
            r"host=db port = 1 user=ci dbname='a b' password=p@\'\\ sslmode=require sslcert=''",
            expected,
        ] {
            assert_eq!(pairs(text), expected, "{text}");
        }
    }

    #[test]
    fn a_url_names_sockets_and_several_hosts() {
        assert_eq!(pairs("postgresql://%2Frun%2Fpg/d"), "dbname='d' host='/run/pg'");
        assert_eq!(pairs("postgresql:///d?host=/run/pg"), "dbname='d' host='/run/pg'");
        assert_eq!(pairs("postgresql://[::1]:7,b"), "host='::1,b' port='7,'");
        assert_eq!(pairs("postgresql://"), "");
    }

    #[test]
    fn variables_fill_in_and_never_overrule() {
        let mut options = Options::parse("postgresql://ci@db").unwrap();
        options.complete(|name| ["PGUSER", "PGPASSWORD"].contains(&name).then(|| "x".into()));
        assert_eq!(options.to_pairs(), "host='db' password='x' user='ci' ");
    }

    #[test]
    fn a_password_cannot_spill_into_the_host_or_the_database() {
        for password in ["a@b", "a/b", "a?b", "a@b/c", "1/b"] {
            assert!(Options::parse(&format!("postgresql://ci:{password}@db/d")).is_err());
        }
        for text in
            ["mysql://ci:a@db/d?x=1", "password=a b host=db", "password='a", "dbname= password=a"]
        {
            assert!(Options::parse(text).is_err(), "{text}");
        }
    }
}
