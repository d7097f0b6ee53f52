"""The distribution of a model's codes given labels, learned by flow matching. Edits and samples come from it."""
