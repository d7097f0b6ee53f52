"""The one exception that means "the input is wrong", as opposed to "the library is wrong"."""


class UserError(ValueError):
    """A mistake that the user can mend. Its message gives the cause and the remedy; commands exit 2 on it."""
