//! Which differences between two texts of a library count.

use crate::{LIB, fingerprint, project, write};

fn of(source: &str) -> anyhow::Result<String> {
    let dir = project();
    write(dir.path(), LIB, source);
    fingerprint(dir.path())
}

/// A case is two texts with ` ~ ` between them.
fn check(same: bool, cases: &[&str]) {
    for case in cases {
        let (a, b) = case.split_once(" ~ ").unwrap();
        assert_eq!(of(a).unwrap() == of(b).unwrap(), same, "{case}");
    }
}

#[test]
fn comments_formatting_and_tests_do_not_count() {
    let cases = [
        "fn f(){a=-1} ~ \u{feff}// Why.\nfn f() {\n a = /* minus */ -1\n}",
        "struct S { a: u8 } ~ //! Top.\n/// S.\nstruct S { /** A. */ a: u8, }",
        "m! { struct S; } ~ #![doc = include_str!(\"absent\")] m! { /// S.\n struct S; }",
        "fn f<T>(a: T) where T: X<u8> {} ~ fn f<T,>(a: T,) where T: X<u8,>, {}",
        "fn f() { g(a).h::<T>([b], (c, d), S { e }) } ~ fn f() { g(a,).h::<T>([b,], (c, d,), S { e, },) }",
        "fn f(S(a): S, T { b }: T, [c]: U) {} ~ fn f(S(a,): S, T { b, }: T, [c,]: U) {}",
        "use a::{b, c}; #[derive(A)] enum E { V(u8) } ~ use a::{b, c,}; #[derive(A,)] enum E { V(u8,), }",
        "fn f() { vec![g(a)] } ~ fn f() { vec![g(a,),] }",
        "fn f() { match a { B => c, D => return e } } ~ fn f() { match a { B => { c } D => { return e; } } }",
        "fn f() { g(|a| h!(a)) } ~ fn f() { g(|a| { h!(a) }) }",
        "fn f() { let A = b else { continue }; } ~ fn f() { let A = b else { continue; }; }",
        "fn f() {} ~ #[cfg(test)] use a::b; fn f() {} #[cfg(test)] mod t { fn g() {} } #[test] fn h() {}",
        "impl S {} ~ impl S { #[cfg(all(unix, test))] fn f() {} } mod checks;",
    ];
    check(true, &cases);
}

#[test]
fn meaning_counts() {
    let cases = [
        "fn f() { (a,) } ~ fn f() { (a) }",
        "fn f() { g((a,)) } ~ fn f() { g((a)) }",
        "fn f() { vec![(a,)] } ~ fn f() { vec![(a)] }",
        "fn f() { (|a, b| c,) } ~ fn f() { (|a, b| c) }",
        "type T = (Map<A, B>,); ~ type T = (Map<A, B>);",
        "fn f((a,): T) {} ~ fn f((a): T) {}",
        "m!(a,); ~ m!(a);",
        "m!(a && b); ~ m!(a & &b);",
        "macro_rules! m { ($($a:tt)*) => { ($($a,)*) } } ~ macro_rules! m { ($($a:tt)*) => { ($($a)*) } }",
        "fn f() { (a + b) * c } ~ fn f() { a + b * c }",
        "fn f() { g(|| { a; }) } ~ fn f() { g(|| a) }",
        "fn f() { vec![a; b] } ~ fn f() { vec![a, b] }",
        "const S: &str = \"a // b\"; ~ const S: &str = \"a // c\";",
        "#[arg(default_value = \"1\")] struct S; ~ #[arg(default_value = \"2\")] struct S;",
        "#[cfg(not(test))] fn f() {} ~ #[cfg(not(test))] fn g() {}",
        "#[cfg(any(test, unix))] fn f() {} ~ #[cfg(any(test, unix))] fn g() {}",
        "struct S { #[cfg(test)] a: u8, b: u8 } ~ struct S { #[cfg(test)] a: u8, b: i8 }",
    ];
    check(false, &cases);
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let cases = [
        ("mod absent;", "absent.rs"),
        ("fn f( {", "lib.rs"),
        ("include!(\"lib.rs\");", "includes itself"),
        ("const S: &str = include_str!(\"absent.txt\");", "absent.txt"),
        ("include!(concat!(env!(\"OUT_DIR\"), \"/a.rs\"));", "cannot tell which file"),
        ("macro_rules! m { () => { include_str!(\"part.rs\") } }", "cannot tell which file"),
        ("use std::include_str as text;", "called directly"),
        ("use std::include as paste;", "another name"),
        ("static D: Dir = include_dir!(\"a\");", "include_dir"),
        ("cfg_if! { if #[cfg(unix)] { mod a; } }", "`mod` in a macro"),
        ("macro_rules! m { ($a:ident) => { mod $a; } }", "`mod` in a macro"),
        ("#[cfg_attr(unix, path = \"far.rs\")] mod a;", "cfg_attr"),
        ("const S: &str = env!(\"RATE\");", "RATE"),
    ];
    for (source, cause) in cases {
        let error = of(source).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("`app`"), "{source}: {error}");
    }
}
