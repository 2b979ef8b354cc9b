//! Adds the options that would help to the readers' errors, which name none.

use svids_datasets::Remedy;

/// The text of a reader's error, with its hint.
pub fn of_input(error: &svids_datasets::Error) -> String {
    format!("{error}{}", error.remedy().map_or("", hint))
}

/// The text of any error and its causes, with a hint if a reader's error is among them.
pub fn of_any(error: &anyhow::Error) -> String {
    let input = match error.downcast_ref() {
        Some(svids::Error::Input(input)) => Some(input),
        _ => error.downcast_ref(),
    };
    format!("{error:#}{}", input.and_then(svids_datasets::Error::remedy).map_or("", hint))
}

fn hint(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Label => "; name it with --label, or give the data with --normal or --attack",
        Remedy::NormalLabel => "; name the normal one with --normal-label",
        Remedy::GivenClass => "; give them with --normal or --attack",
        Remedy::Class => {
            "; give the file without --normal or --attack to follow its labels, or name the normal one with \
             --normal-label (in training, --ignore overrules the column and --keep makes it a feature)"
        }
        Remedy::Ignore => "; leave it out with --ignore",
        Remedy::Keep => "; --keep uses one",
        Remedy::Symbolic => "; mend it, or use --symbolic if the column holds categories",
        Remedy::Encoding => "; name the file's encoding with --encoding, such as --encoding windows-1252",
    }
}
