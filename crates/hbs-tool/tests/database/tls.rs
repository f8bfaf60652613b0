//! TLS is verified as `sslmode` says. The server listens on a free port of 127.0.0.1.

use std::net::TcpListener;

use crate::site::expect;
use crate::team::Team;

/// Makes `NAME.crt` and `NAME.pem`, the private key.
fn certify(team: &Team, name: &str, options: &str) {
    let words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
         -keyout {name}.pem -out {name}.crt {options}"
    );
    expect(team.site.program("openssl").args(words.split_whitespace()), 0, "");
}

fn serve_as(team: &mut Team, name: &str) {
    team.server.write("server.crt", team.site.read(&format!("{name}.crt"))).unwrap();
    team.server.write("server.key", team.site.read(&format!("{name}.pem"))).unwrap();
    team.server.restart().unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_verified_as_sslmode_says() {
    let mut team = Team::sharing("5/2", 32);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    team.server.listen_on_loopback(port).unwrap();
    // With `hostaddr`, the host is only the name that the certificate must have.
    let check = |team: &mut Team, options: &str, failure: Option<&str>| {
        team.url = format!("hostaddr=127.0.0.1 port={port} dbname=keys user=postgres {options}");
        let status = if failure.is_some() { 2 } else { 0 };
        expect(&mut team.runner("sign --key ci.key m"), status, failure.unwrap_or(""));
    };
    check(&mut team, "host=db.test", None);
    check(&mut team, "host=db.test sslmode=require", Some("does not support TLS"));

    let issued = "-CA ca.crt -CAkey ca.pem -addext basicConstraints=CA:FALSE";
    certify(&team, "ca", "");
    certify(&team, "other", "-addext subjectAltName=DNS:db.test");
    certify(&team, "db", &format!("{issued} -addext subjectAltName=DNS:db.test"));
    certify(&team, "postgres", issued);
    team.server.write("ca.crt", team.site.read("ca.crt")).unwrap();
    team.server.configure("ssl = on\nssl_ca_file = 'ca.crt'").unwrap();
    let access = |method| format!("local all all trust\nhostssl all all 127.0.0.1/32 {method}\n");
    team.server.write("pg_hba.conf", access("trust")).unwrap();
    serve_as(&mut team, "db");
    for (options, failure) in [
        ("host=db.test sslmode=disable", Some("refused the login")),
        ("host=db.test", None),
        ("host=wrong.test sslmode=require", None),
        ("host=db.test sslmode=require sslrootcert=other.crt", Some("UnknownIssuer")),
        ("host=wrong.test sslmode=verify-ca sslrootcert=ca.crt", None),
        ("host=db.test sslmode=verify-ca sslrootcert=other.crt", Some("UnknownIssuer")),
        ("host=db.test sslmode=verify-ca", Some("needs sslrootcert")),
        ("host=db.test sslmode=verify-full sslrootcert=ca.crt", None),
        ("host=wrong.test sslmode=verify-full sslrootcert=ca.crt", Some("not valid for name")),
        ("host=db.test sslmode=verify-full", Some("UnknownIssuer")),
        ("host=db.test sslmode=verify-full sslrootcert=absent.crt", Some("absent.crt")),
    ] {
        check(&mut team, options, failure);
    }

    // The server has a self-signed certificate, and asks for the client's.
    team.server.write("pg_hba.conf", access("cert")).unwrap();
    serve_as(&mut team, "other");
    let client = "host=db.test sslmode=verify-full sslcert=postgres.crt sslkey=postgres.pem";
    check(&mut team, &format!("{client} sslrootcert=other.crt"), None);
    check(&mut team, &format!("{client} sslrootcert=ca.crt"), Some("certificate"));
    check(&mut team, "host=db.test sslmode=require", Some("refused the login"));
}
