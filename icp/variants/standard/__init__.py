"""The paper's own: one encoder gives all parts, which compete from the first step."""
