"""A variant says how the parts are encoded and trained. Nothing outside its folder asks which one a model is."""
