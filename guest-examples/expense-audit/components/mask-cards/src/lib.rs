//! A hook that keeps full card numbers out of the files that the team writes.
//!
//! It shows the `hook` world: it rewrites a tool's arguments before the tool runs.

#![expect(clippy::too_many_arguments, reason = "the generated export takes the event flattened")]

mod mask;

wit_bindgen::generate!({ path: "../../../../wit/hook.wit", world: "hook" });

struct MaskCards;

export!(MaskCards);

impl Guest for MaskCards {
    fn handle(event: Event) -> Verdict {
        let masked = event.tool.and_then(|tool| mask::arguments(&tool.input));
        masked.map_or(Verdict::Proceed, Verdict::Rewrite)
    }
}
