"""What the templates of both pages can use."""

import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import wording


def templates_for(lake: Lake) -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= wording.FILTERS
    templates.globals |= {
        "synthetic": lake.synthetic,
        "experiment": lake.experiment,
        "settings": lake.settings,
        "lake_option": f"--lake {shlex.quote(str(lake.results))}",
    }
    return templates
