"""How time and memory grow with a lake's years, when its months stay the same size.

python -m benchmarks.history
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.pipeline import FEATURES
from benchmarks.timing import TWEETSTOCK, measure, print_markdown

TICKERS, POSTS = 20, 100
# In a process of its own, because a command inherits the peak memory of the one that starts it.
WRITE = f"""import sys
from pathlib import Path
from tweetstock_dagster.sources.synthetic import market, write_files
sample = market(tickers={TICKERS}, sessions=int(sys.argv[1]), posts={POSTS})
write_files(sample, Path(sys.argv[2]))"""


def build(sessions: int) -> list[object]:
    with TemporaryDirectory() as name:
        files, lake = Path(name, "files"), Path(name, "lake")
        measure(sys.executable, "-c", WRITE, str(sessions), files)
        ingest = measure(*TWEETSTOCK, "ingest", files, "--lake", lake)
        run = measure(*TWEETSTOCK, *FEATURES, "--lake", lake)
    return [f"{sessions:,}", f"{sessions * TICKERS * POSTS:,}", ingest, run]


if __name__ == "__main__":
    print_markdown(["Sessions", "Posts", "`ingest`", "`run`"], map(build, (150, 500, 1500)))
