"""The errors that a user can act on."""


class MedglossError(Exception):
    """A fault in the input, the settings or the workspace, shown without a traceback.

    The message names the file, the place, the cause and the way out. It reaches logs and Prefect, so it
    never quotes a document's text.
    """
