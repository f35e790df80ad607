"""`python -m tweetstock_dagster`."""

from tweetstock_dagster.cli import main

if __name__ == "__main__":
    main()
