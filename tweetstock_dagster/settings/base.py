"""The base of every settings section."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of `tweetstock.toml`. A field's docstring describes it in the manual and Launchpad."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
