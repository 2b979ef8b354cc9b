use crate::svids;

#[test]
fn completions_name_the_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        let output = svids().args(["completions", shell]).unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains("completions"), "{shell}");
    }
}
