"""Writing annotations in the formats of other tools. Writers read the views that `selection` makes."""
