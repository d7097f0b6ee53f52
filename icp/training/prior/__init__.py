"""The last stage of a run on labelled pictures: learning the prior that its edits and samples come from."""
