"""The base of every settings section."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of `tweetstock.toml`. Fields' docstrings show in the manual and the Launchpad."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
