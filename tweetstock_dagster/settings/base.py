"""The base of every settings section."""

from pydantic import BaseModel, ConfigDict

# These sections say where data comes from and where work runs. They change no result.
RUNNING = {"live", "operations"}


class Section(BaseModel):
    """A table of `tweetstock.toml`. Fields' docstrings show in the manual and the Launchpad."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
