"""The HTML report, and the highlighting of mentions that notebooks share."""
